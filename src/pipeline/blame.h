#pragma once

#include "pipeline/optimize.h"

namespace onnxsmith {

using Optimizer = std::function<OptimizeResult(const OptimizeOptions&)>;

/// Halves the edits of a result that failed its check until one is left: with those before it the result passes.
/// Empty when it fails with no rule at all, so that converting or quantizing is the cause.
std::optional<Blame> find_blame(const OptimizeOptions& options, const OptimizeResult& failed,
                                const Optimizer& optimize);

/// A sentence or three for the error message.
std::string describe(const Blame& blame);

}  // namespace onnxsmith
