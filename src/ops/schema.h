#pragma once

// What is known about operators: from libonnx for standard ones, from our own table for ONNX Runtime's.

#include "ir/model.h"

namespace onnxsmith {

/// The opsets whose operators our rules understand. Before 7, broadcasting meant something else.
inline constexpr int64_t oldest_understood_opset = 7;
int64_t newest_opset();
/// The lowest IR version that may import this opset of the standard domain.
int64_t ir_version_for_opset(int64_t opset);

/// The opset in which the node's operator last changed; empty for an operator that libonnx does not define.
std::optional<int64_t> since_version(const std::string& kind, const Opsets& opsets);

/// Refuses a node that lacks an input, an output or an attribute of its operator, or has one too many.
/// Rules rely on this having passed.
void check_nodes(const Model& model);

/// Whether it is one of ONNX Runtime's own operators that we know.
bool is_runtime_operator(std::string_view kind);
/// Whether the outputs differ from run to run.
bool is_random(const Node& node);
/// Whether equal inputs are known to give equal outputs. False for nodes with subgraphs.
bool is_pure(const Node& node, const Opsets& opsets);

}  // namespace onnxsmith
