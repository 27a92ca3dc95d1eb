#pragma once

#include <unordered_map>

#include "ops/size_relations.h"

namespace onnxsmith {

using SizeValues = std::unordered_map<Dim, int64_t>;

std::optional<int64_t> evaluate(Dim dim, const SizeValues& values);
bool holds(const Constraint& constraint, const SizeValues& values);

/// Moves `values`, which start as the wanted ones, to nearby ones that satisfy the constraints. Each group of
/// related symbols is solved against the first list of constraints that can be met; the rest stay as wanted.
void solve_sizes(const Dims& symbols, const std::vector<std::vector<Constraint>>& from_strict_to_loose,
                 SizeValues& values);

}  // namespace onnxsmith
