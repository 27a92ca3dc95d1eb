#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

/// Halves the edits of a result that failed its check until one is left: with those before it the result passes.
/// Empty when converting or quantizing is the cause.
std::optional<Blame> find_blame(const Goal& goal, const Context& context, const OptimizeResult& failed);

/// Refuses a folder that holds anything but an earlier reproducer.
void check_reproducer_folder(const Goal& goal);

}  // namespace onnxsmith
