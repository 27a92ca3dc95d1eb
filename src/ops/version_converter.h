#pragma once

#include "ir/model.h"

namespace onnxsmith {

/// How one node is spelled in another opset.
struct Respelling {
  /// When `graph` is null the node stays, with these attributes.
  Attributes attributes;
  /// Otherwise its inputs and outputs stand for those of the node that are present, in order.
  std::unique_ptr<Graph> graph;
  /// The graph is the operator's definition, whose nodes have yet to be converted themselves.
  bool is_in_old_opset = false;
};

/// Whether the node as it stands means the same in both opsets.
bool is_portable(const Node& node, int64_t from, int64_t to);

/// Refuses a node that has no form in the opset `to`. Changes nothing.
Respelling respell(const Node& node, int64_t from, int64_t to);

}  // namespace onnxsmith
