#pragma once

#include "analysis/data_flow.h"
#include "passes/surgery/blocks.h"

namespace onnxsmith {

/// The nodes that one call of a PyTorch module left in a graph, in their order.
struct ScopeInstance {
  std::string scope;
  /// The module's class, if the exporter recorded it.
  std::string class_name;
  std::vector<Node*> nodes;
};

/// For a selector by module or by scope. Refuses a word that matches nothing.
std::vector<ScopeInstance> find_scopes(const Model& model, const DataFlow& flow, const BlockSelector& selector);

}  // namespace onnxsmith
