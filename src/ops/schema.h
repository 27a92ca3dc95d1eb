#pragma once

// What is known about operators: from libonnx for standard ones, from our own table for ONNX Runtime's.

#include "ir/model.h"

namespace onnxsmith {

/// The opsets whose operators our rules understand. Before 7, broadcasting meant something else.
inline constexpr int64_t oldest_understood_opset = 7;
int64_t newest_opset();
/// The lowest IR version that may import this opset of the standard domain.
int64_t ir_version_for_opset(int64_t opset);
/// The standard opset for a model that has not imported one: the newest of its time, within what all runtimes have.
int64_t opset_of_ir_version(int64_t ir_version);

/// The opset in which the node's operator last changed; empty for an operator that libonnx does not define.
std::optional<int64_t> since_version(const std::string& kind, const Opsets& opsets);

/// Refuses a node that lacks an input, an output or an attribute of its operator, or has one too many.
/// Rules rely on this having passed.
void check_nodes(const Model& model);

/// The operators of the standard domain, in any opset.
std::vector<std::string> standard_operators();

/// What check_nodes would say of this node, such as "lacks its input 'B'"; empty when it is in order.
std::string node_violation(const Node& node, const Opsets& opsets);

/// The attribute as the operator defines it: its type, and its default if it has one. Empty when that is not known.
std::optional<Attribute> formal_attribute(const std::string& kind, const std::string& name, const Opsets& opsets);

/// The inputs that must have the same element type as input `index`, other than that one.
std::vector<size_t> inputs_of_same_type(const std::string& kind, size_t index, size_t count, const Opsets& opsets);

/// Whether it is one of ONNX Runtime's own operators that we know.
bool is_runtime_operator(std::string_view kind);
/// Whether the outputs differ from run to run.
bool is_random(const Node& node);
/// Whether equal inputs are known to give equal outputs. False for nodes with subgraphs.
bool is_pure(const Node& node, const Opsets& opsets);

}  // namespace onnxsmith
