#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

using Optimizer = std::function<OptimizeResult(const OptimizeOptions&)>;

/// Halves the edits of a result that failed its check until one is left: with those before it the result passes.
/// Empty when converting or quantizing is the cause.
std::optional<Blame> find_blame(const OptimizeOptions& options, const OptimizeResult& failed,
                                const Optimizer& optimize);

/// Refuses a folder that holds anything but an earlier reproducer.
void check_reproducer_folder(const OptimizeOptions& options);

/// A sentence or three for the error message.
std::string describe(const Blame& blame);

}  // namespace onnxsmith
