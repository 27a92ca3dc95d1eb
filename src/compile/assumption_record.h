#pragma once

#include "passes/raise/axis_ties.h"

namespace onnxsmith {

/// Adds what this run has assumed to what the model's metadata already records, and returns all of it in words.
std::vector<std::string> record_assumptions(const Rewriter& rewriter, const AxisTies& ties,
                                            const PaddingPromise& promise, const SizeSets& size_sets);

}  // namespace onnxsmith
