#pragma once

// Runs a model that is still to be imported, for inputs that only it can give.

#include "plan/plan.h"

namespace onnxsmith {

/// The last `count` outputs for each set, in fp32. Empty when the model cannot be run, which its check will say.
std::vector<std::vector<Tensor>> last_outputs(const ModelSource& source, std::span<const DataSet> sets, size_t count,
                                              const Job& job);

/// Writes the model quickly and without a check, in int8 unless it is large.
void write_draft(const ModelSource& source, const Path& file, const Job& job);

}  // namespace onnxsmith
