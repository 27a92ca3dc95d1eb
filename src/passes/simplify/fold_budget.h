#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ir/model.h"

namespace onnxsmith {

/// Whether folding may replace the node, once its inputs are constants.
bool is_foldable(const Node& node, const Opsets& opsets);
/// Empty when a shape is not known.
std::optional<uint64_t> output_bytes(const Node& node);

/// Decides whether folding a node would inflate the model.
class FoldBudget {
 public:
  /// A node may grow the model if the constant computation that it is part of does not, taken as a whole.
  bool allows(const Node& node, uint64_t result_bytes, const Opsets& opsets);
  /// Call when the graph may have changed in ways other than folding.
  void forget();

 private:
  bool is_derivable(const Node& node, const Opsets& opsets);
  void judge_region(const Node& start, const Opsets& opsets);

  std::unordered_set<const Graph*> surveyed_;
  std::unordered_set<const Node*> derivable_;
  std::unordered_map<const Node*, bool> verdicts_;
};

}  // namespace onnxsmith
