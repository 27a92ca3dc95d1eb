#pragma once

#include <unordered_set>

#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Moves nodes from one float type to another, one at a time, with the model right after each. Call it within edits.
class Retyper {
 public:
  enum class Edges : uint8_t {
    /// Neighbours that have both moved are joined in their new type.
    Direct,
    /// Every value still passes through its old type.
    Rounded,
  };

  Retyper(Rewriter& rewriter, Edges edges) : rewriter_(rewriter), edges_(edges) {}

  /// Replaces the node by one that computes in `to`, between casts. Null when the operator cannot.
  Node* retype(Node& node, ElementType from, ElementType to);
  /// The value in another type: a converted constant, what a moved node made, or a cast.
  Value* as(Value* value, ElementType type);
  /// Whether `as` gives what a moved node made.
  bool has_moved(const Value* value) const { return casts_back_.contains(value); }

  // These change the type in which a graph takes or gives a value.
  bool retype_input(Value& input, ElementType to);
  bool retype_output(Graph& graph, size_t index, ElementType to);
  /// An output of an If, in both branches.
  bool retype_branches(Node& node, size_t index, ElementType to);

 private:
  /// Lets the readers of `value`, whose type changes to `to`, go on reading the old type.
  void cast_back(Value& value, ElementType to);
  Value* emit_cast_back(Value* moved, ElementType old_type);

  Rewriter& rewriter_;
  Edges edges_;
  std::unordered_set<const Value*> casts_back_;
  std::unordered_map<const Value*, Value*> constants_;
};

}  // namespace onnxsmith
