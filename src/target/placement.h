#pragma once

// Where ONNX Runtime puts the nodes of a model that is given to a GPU provider.

#include "analysis/data_flow.h"
#include "target/target.h"

namespace onnxsmith {

/// With `to` in the place of `from` among the node's types. True if the target has no registry.
bool has_kernel(const Target& target, const Node& node, int64_t opset, ElementType from = ElementType::Unknown,
                ElementType to = ElementType::Unknown);

/// Whether a GPU's kernel takes this input from the CPU's memory, as it does sizes and axes.
bool is_read_on_host(const Node& node, size_t index);

/// The values of the main graph that are arithmetic on sizes. The runtime leaves that to the CPU, and rightly so.
ValueSet host_sizes(const Model& model);

/// The other nodes of the main graph that the provider has no kernel for. Those on integers alone count only where
/// any copy prevents the capture of a graph.
std::vector<const Node*> nodes_without_kernel(const Model& model, const Target& target);

/// The opset from `lowest` to `highest`, and near `wanted`, in which the fewest of the model's operators lack a kernel,
/// once its fp32 has become `float_type`.
int64_t opset_with_most_kernels(const Model& model, const Target& target, ElementType float_type, int64_t lowest,
                                int64_t wanted, int64_t highest);

}  // namespace onnxsmith
