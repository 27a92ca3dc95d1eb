#include "importers/parts/padding.h"

namespace onnxsmith {
namespace {

const Attribute by_position = Attribute::of_int("axis", 1);

}  // namespace

Padding::Padding(const Builder& b, Value* x, Value* mask, bool moves_tokens) : b_(b) {
  Value* count = b.size(x, 1);
  columns_ = b.range(count);
  // Only after a cache can the mask have more ones than there are new tokens. It may be a buffer of fixed length.
  Value* follows_cache = b.cast(b("Greater", {b("ReduceSum", {mask, b.ints({1})}), count}), ElementType::Int64);
  is_real_ = b("Max", {b.slice(mask, 1, b.integer(0), count), follows_cache});
  if (!moves_tokens) return;
  Value* real_so_far = b("CumSum", {is_real_, b.integer(1)});
  Value* behind = b("Sub", {b("Add", {b("ReduceSum", {is_real_, b.ints({1})}), columns_}), real_so_far});
  places_ = b("Where", {b.cast(is_real_, ElementType::Bool), b("Sub", {real_so_far, b.integer(1)}), behind});
  // What the decoder demands of its mask, and inference cannot see.
  places_->facts.shape = {(*x->facts.shape)[0], (*x->facts.shape)[1]};
}

Value* Padding::along(Value* indices, int64_t width) const {
  return width == 0 ? indices : b_("Expand", {b_.unsqueeze(indices, {2}), b_.ints({1, 1, width})});
}

Value* Padding::to_front(Value* x, int64_t width) const {
  return places_ && x ? b_("ScatterElements", {x, along(places_, width), x}, {by_position}) : x;
}

Value* Padding::back(Value* x, int64_t width) const {
  return places_ ? b_("GatherElements", {x, along(places_, width)}, {by_position}) : x;
}

Value* Padding::last_tokens(Value* x, int64_t width) const {
  Value* last = b_("ReduceMax", {b_("Mul", {is_real_, places_ ? places_ : columns_}), b_.ints({1})});
  return b_("GatherElements", {x, along(last, width)}, {by_position});
}

Value* refusing_unmasked_padding(const Builder& b, Value* ids, Value* mask, int64_t pad_token) {
  const auto is_pad = [&](int64_t column) {
    return b.cast(b("Equal", {b.pick(ids, 1, column), b.integer(pad_token)}), ElementType::Int64);
  };
  const Attributes to_scalar{Attribute::of_int("keepdims", 0)};
  // A row that starts with padding and ends without, beside a longer one.
  Value* starts = is_pad(0);
  Value* is_unmasked = b("Mul", {b("Sub", {starts, is_pad(-1)}), b.pick(mask, 1, 0)});
  Value* fails = b("Greater", {b("ReduceMax", {is_unmasked}, to_scalar), b("ReduceMin", {starts}, to_scalar)});
  Value* checked = b("Gather", {b.unsqueeze(ids, {0}), b.cast(fails, ElementType::Int64)});
  checked->producer()->name =
      "onnxsmith: a prompt starts with padding that attention_mask does not hide; pad on the right";
  return checked;
}

}  // namespace onnxsmith
