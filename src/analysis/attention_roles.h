#pragma once

#include "analysis/attention_path.h"
#include "analysis/views.h"

namespace onnxsmith {

/// An attention block with every axis given its role. B is batch, N query heads, M key and value heads, S queries,
/// T keys and H head width. Any of these may be several axes of the graph, or none.
struct AttentionRoles {
  Traced query;                 // [B, S, N, H]
  Traced key;                   // [B, T, M, H]
  Traced value;                 // [B, T, M, value width]
  std::optional<Traced> sinks;  // [N]
  /// For each step of the path that has a tensor operand: that operand as [B, N, S, T], with 1 where it repeats.
  /// An operand whose sizes may or may not broadcast is taken as expanded to the step's shape.
  std::vector<View> operands;
  /// The block's result as a view of [B, S, N, value width].
  View result;
};

/// Roles follow from how an axis is used, never from its size.
OrReason<AttentionRoles> assign_roles(const AttentionPath& path, int64_t opset, const SizeRelations& relations);

/// The shape in which a step's operand is viewed: its own, but with the step's size wherever that is not provably
/// the same or 1.
Dims settled_shape(const ScoreStep& step);

}  // namespace onnxsmith
