#pragma once

#include "ir/model.h"
#include "target/target.h"

namespace onnxsmith {

/// The oldest release of ONNX Runtime that runs something right, and what rules out the one before it.
struct RuntimeNeed {
  RuntimeVersion version;
  std::string cause;
};

/// For the model's opsets and IR version alone.
RuntimeNeed oldest_runtime_to_load(const Model& model);
/// For those and every node, in subgraphs and functions too. Operators that no target's table has ask for nothing.
RuntimeNeed oldest_runtime(const Model& model, const Target& target);
/// For one node with its attributes and types.
RuntimeVersion oldest_runtime(const Node& node, const Target& target);
/// For MatMulNBits with weights of so many bits.
RuntimeVersion oldest_runtime_for_bits(int64_t bits);

}  // namespace onnxsmith
