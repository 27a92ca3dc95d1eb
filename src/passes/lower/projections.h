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
  /// For the merged product, after the first of its parts.
  std::string name;
};

/// Succeeds where the operands are columns of products with the same input, which nothing but `consumers` reads.
std::optional<SharedProjection> share_projection(const Values& operands, const std::vector<const Node*>& consumers,
                                                 Rewriter& rewriter);

/// Makes an attention node's queries, keys and values, or else its keys and values, come from one product.
bool merge_projections(Node& attention, Rewriter& rewriter);

}  // namespace onnxsmith
