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

}  // namespace onnxsmith
