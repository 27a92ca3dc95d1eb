#pragma once

// Our own steps between opsets, where libonnx has none or gets them wrong.

#include "ir/graph.h"

namespace onnxsmith {

/// A graph that does in opset `to` what the node, with these attributes, does in opset `from`; null if no adapter
/// applies. It has one input for each input of the node that is present.
std::unique_ptr<Graph> adapt(const Node& node, const Attributes& attributes, int64_t from, int64_t to);

}  // namespace onnxsmith
