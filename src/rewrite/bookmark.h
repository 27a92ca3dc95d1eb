#pragma once

#include "ir/graph.h"

namespace onnxsmith {

/// Follows values through rewrites, and keeps them from being removed as dead. It is a node without outputs.
class Bookmark {
 public:
  /// The values must exist at the end of `graph`. Null ones stay null.
  Bookmark(Graph& graph, const Values& values) : node_(&graph.append("onnxsmith::Bookmark", values, 0)) {}

  /// Takes the bookmark out of its graph, and returns what stands for the values now; nothing if that graph is gone.
  Values release() {
    if (node_->is_erased()) return {};
    Values values = node_->inputs();
    node_->graph().erase(*node_);
    return values;
  }

 private:
  Node* node_;
};

}  // namespace onnxsmith
