#pragma once

// Emits sizes and layouts from their symbolic descriptions. Each function returns null when it cannot.

#include "analysis/views.h"
#include "rewrite/match.h"

namespace onnxsmith {

/// A constant Reshape target that turns `from` into `to` for every size, empty tensors included.
/// `inferred_axis` may be -1 regardless, where the original target had it so.
std::optional<Ints> constant_reshape_target(const Dims& from, const Dims& to, std::optional<size_t> inferred_axis);
/// Whether reshaping takes arithmetic on sizes at run time.
bool needs_computed_target(const Dims& from, const Dims& to);
/// Where a Reshape node's target has its -1.
std::optional<size_t> inferred_axis(const Node& node);

class LayoutEmitter {
 public:
  /// Sizes are read off the model's inputs and off `known`, values that exist at the rewriter's position.
  LayoutEmitter(Rewriter& rewriter, Values known) : rewriter_(rewriter), known_(std::move(known)) {}

  /// An int64 vector.
  Value* sizes(const Dims& dims);
  Value* reshape(Value* value, const Dims& shape);
  Value* transpose(Value* value, const Ints& permutation);
  Value* expand(Value* value, const Dims& shape);
  Value* spell(Value* source, const Spelling& spelling, const Dims& shape);
  /// The elements that `view` picks from `source`, in the shape `shape`.
  Value* view(Value* source, const View& view, const Dims& shape);
  Value* view(Value* source, const View& picked) { return view(source, picked, picked.shape()); }

  /// Lets Reshape targets use -1 beside dynamic sizes, where no tensor can be empty.
  bool nothing_is_empty = false;
  /// int64 vectors with known contents, from which sizes are taken that no tensor has.
  Values size_vectors;

 private:
  Value* size(Dim dim);
  Value* cut_box(Value* source, const Box& box);
  Value* permute(Value* source, const View& view, const Dims& shape);

  Rewriter& rewriter_;
  Values known_;
};

/// Null when a bound is not a constant, or the opset has no steps.
Value* emit_slice(Rewriter& rewriter, Value* source, const std::vector<SliceAxis>& cuts);

/// Computes a Shape or Size node's result from other values, so that its input need not exist.
bool measure_elsewhere(Node& measurer, const Values& known, Rewriter& rewriter);

}  // namespace onnxsmith
