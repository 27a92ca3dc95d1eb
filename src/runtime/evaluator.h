#pragma once

#include "ir/model.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// Runs one node whose inputs are all constants. Gives a tensor for each output that is present, or nothing
/// when the runtime cannot.
std::optional<std::vector<Tensor>> evaluate_node(Runtime& runtime, const Node& node, const Opsets& opsets);

}  // namespace onnxsmith
