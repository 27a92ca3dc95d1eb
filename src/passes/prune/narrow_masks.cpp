#include "passes/prune/narrow_masks.h"

#include <algorithm>
#include <numeric>

#include "analysis/element_bounds.h"
#include "ops/private_ops.h"
#include "ops/traits.h"
#include "rewrite/builder.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

Value* narrowed(Rewriter& rewriter, Value* value, int64_t axis, int& budget) {
  if (value->rank() < 0 || --budget < 0) return nullptr;
  if (value->rank() < -axis || value->facts.shape->end()[axis] == 1) return value;
  const Node* node = value->producer();
  if (node && node->is("Expand")) return narrowed(rewriter, node->input(0), axis, budget);
  if (const Bounds all = ElementBounds(rewriter.relations()).anywhere(value); all.low == all.high)
    return rewriter.scalar(value->type(), all.low);
  if (node && node->is("Unsqueeze")) {
    const int64_t rank = value->rank();
    const auto added = normalize_axes(ints_operand(*node, "axes", 1), rank);
    const auto is_later = [&](int64_t each) { return each > rank + axis; };
    Value* inner =
        added ? narrowed(rewriter, node->input(0), axis + std::ranges::count_if(*added, is_later), budget) : nullptr;
    return inner ? Builder(rewriter).unsqueeze(with_rank(rewriter, inner, node->input(0)->rank()), *added) : nullptr;
  }
  if (!node || !(is_elementwise(*node) || node->is_any({"GreaterOrEqual", "LessOrEqual"}))) return nullptr;
  Values inputs = node->inputs();
  for (Value*& input : inputs) {
    if (!input) continue;
    input = narrowed(rewriter, input, axis, budget);
    if (!input) return nullptr;
  }
  return rewriter.emit(node->kind(), inputs, node->attributes);
}

bool narrow_mask(Node& attention, Rewriter& rewriter) {
  Value* bias = attention.input(3);
  if (!bias || !bias->producer()) return false;
  Dims shape = *bias->facts.shape;
  Value* narrow = bias;
  for (const int64_t axis : {-2, -3}) {
    Value* once = without_repeats(rewriter, narrow, axis);
    if (!once) continue;
    narrow = once;
    shape.end()[axis] = 1;
  }
  if (narrow == bias) return false;
  narrow = LayoutEmitter(rewriter, attention.inputs()).expand(narrow, shape);
  return narrow && rewriter.set_input(attention, 3, narrow);
}

}  // namespace

Value* with_rank(Rewriter& rewriter, Value* value, int64_t rank) {
  Ints missing(rank - value->rank());
  std::ranges::iota(missing, 0);
  return missing.empty() ? value : Builder(rewriter).unsqueeze(value, missing);
}

Value* without_repeats(Rewriter& rewriter, Value* value, int64_t axis) {
  int budget = 100;
  return narrowed(rewriter, value, axis, budget);
}

Rule narrow_mask_rule() { return {"narrow-attention-mask", {op::attention}, Exactness::Exact, narrow_mask}; }

}  // namespace onnxsmith
