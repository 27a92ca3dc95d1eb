#pragma once

#include <map>

#include "algebra/dim.h"

namespace onnxsmith {

/// Values for a model's named sizes.
using SizeSet = std::map<std::string, int64_t>;
/// All that a model is meant for, although it leaves those sizes open.
using SizeSets = std::vector<SizeSet>;

/// Empty when it depends on a size that the set lacks.
std::optional<int64_t> size_in(Dim dim, const SizeSet& set);
std::optional<int64_t> largest_size(Dim dim, const SizeSets& sets);

/// "batch=1, sequence=592".
std::string describe(const SizeSet& set);

}  // namespace onnxsmith
