#pragma once

#include "rewrite/projection.h"

namespace onnxsmith {

/// Several operands that one product gives side by side.
struct SharedProjection {
  /// [B, S, features].
  Value* x;
  Tensor weights;
  Tensor bias;
  bool has_bias;
  Ints widths;
  /// Each operand has a product of its own now.
  bool are_apart;
  /// For the merged product, after the first of its parts.
  std::string name;
};

/// Succeeds where the operands are columns of products with the same input, which nothing but `consumers` reads.
std::optional<SharedProjection> share_projection(const Values& operands, const std::vector<const Node*>& consumers,
                                                 Rewriter& rewriter);

/// Makes an attention node's queries, keys and values, or else its keys and values, come from one product. With
/// `keeps_apart`, only if they share one already, whose columns are then put in order.
bool merge_projections(Node& attention, Rewriter& rewriter, bool keeps_apart);

}  // namespace onnxsmith
