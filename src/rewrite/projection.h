#pragma once

#include "rewrite/emit_layout.h"

namespace onnxsmith {

/// A tensor [..., width] whose rows are rows of x * weights + bias and whose last axis is some of the columns,
/// in any order.
struct Projection {
  /// The product with its bias, from which `rows` and `columns` pick.
  Value* whole;
  Value* x;
  Value* weights;
  Value* bias;  // may be null
  bool weights_are_transposed;
  /// The view of x that gives the rows, with its features as the last axis.
  View rows;
  /// The view of one row of `whole` that gives the columns.
  View columns;

  /// Only where the weights have no other use, so that replacing them does not inflate the model.
  static std::optional<Projection> of(Value* value, const SizeRelations& relations);

  int64_t width() const { return extent_of(columns.axes[0]).constant().value(); }
  /// The columns of the weights and of the bias, as lazy ops. Zeros where there is no bias.
  std::optional<Tensor> picked_weights() const;
  std::optional<Tensor> picked_bias() const;
};

/// Whether all that is derived from `source` by views ends in `consumers` and nowhere else.
bool feeds_only(const Value* source, const std::vector<const Node*>& consumers);

}  // namespace onnxsmith
