#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

struct Rule {
  /// What `--disable` and `--explain` call it. Several rules may share a name.
  std::string name;
  /// The operator kinds that it starts from; none means all.
  std::vector<std::string> roots;
  Exactness exactness;
  /// Returns whether it changed the graph. Nodes that it emits before declining are removed again.
  std::function<bool(Node&, Rewriter&)> apply;
  /// For rules that remember nodes: called before each walk over the model.
  std::function<void()> reset;
};

using Rules = std::vector<Rule>;

/// Walks the model in topological order, subgraphs included, inferring each node and trying the rules on it in
/// their order, until a walk changes nothing.
void apply_rules(Rewriter& rewriter, const Rules& rules);

/// Offers `change` each node that the model has now, once and in order, the nodes of a subgraph before its owner.
void edit_each_node(Rewriter& rewriter, std::string_view rule, Exactness exactness,
                    const std::function<bool(Node&)>& change);

}  // namespace onnxsmith
