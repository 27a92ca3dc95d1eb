#include "importers/parts/padding.h"

namespace onnxsmith {
namespace {

// WebGPU has next to no kernels for int64.
constexpr ElementType index_type = ElementType::Int32;

Value* counting_to(const Builder& b, Value* count) {
  Value* end = b.cast(count, index_type);
  return b("Range", {b.number(end, 0), end, b.number(end, 1)});
}

/// Tokens are numbered through the whole batch.
Value* tokens_at(const Builder& b, Value* x, Value* numbers, int64_t width) {
  return b("Gather", {b.reshape(x, {-1, width}), numbers});
}

}  // namespace

Padding::Padding(const Builder& b, Value* x, Value* mask, bool moves_tokens) : b_(b), moves_tokens_(moves_tokens) {
  Value* count = b.size(x, 1);
  Value* columns = counting_to(b, count);
  Value* ones = b.cast(mask, index_type);
  const auto sum = [&](Value* rows) { return b("ReduceSum", {rows, b.ints({1})}); };
  // Only after a cache can the mask have ones beyond the count of new tokens. It may be a buffer of fixed length.
  Value* first = b("Gather", {ones, columns}, {Attribute::of_int("axis", 1)});
  is_real_ = b("Max", {first, b.cast(b("Greater", {sum(ones), sum(first)}), index_type)});
  numbers_ = b("Reshape", {counting_to(b, b("Mul", {b.size(x, 0), count})), b.vector({b.size(x, 0), count})});
  places_ = numbers_;
  if (!moves_tokens) return;
  // A real token moves forward past the padding before it, and padding moves back past the real tokens after it.
  Value* real_so_far = b("CumSum", {is_real_, b.integer(1)});
  Value* forward = b("Sub", {real_so_far, b("Add", {columns, b.number(columns, 1)})});
  Value* backward = b("Sub", {sum(is_real_), real_so_far});
  places_ = b("Add", {numbers_, b("Where", {b.cast(is_real_, ElementType::Bool), forward, backward})});
  // What the decoder demands of its mask, and inference cannot see.
  places_->facts.shape = Dims{(*x->facts.shape)[0], (*x->facts.shape)[1]};
}

Value* Padding::to_front(Value* x, int64_t width) const {
  if (!moves_tokens_ || x == nullptr) return x;
  Value* places = b_.reshape(places_, {-1});
  const auto scattered = [&](Value* each) {
    Value* flat = b_.reshape(each, {-1});
    return b_("Reshape", {b_("ScatterElements", {flat, places, flat}), b_("Shape", {each})});
  };
  return width == 0 ? scattered(b_.cast(x, index_type)) : tokens_at(b_, x, scattered(numbers_), width);
}

Value* Padding::back(Value* x, int64_t width) const { return moves_tokens_ ? tokens_at(b_, x, places_, width) : x; }

Value* Padding::last_tokens(Value* x, int64_t width) const {
  return tokens_at(b_, x, b_("ReduceMax", {b_("Mul", {is_real_, places_}), b_.ints({1})}), width);
}

Value* refusing_unmasked_padding(const Builder& b, Value* ids, Value* mask, int64_t pad_token) {
  Value* is_pad = b.cast(b("Equal", {ids, b.integer(pad_token)}), ElementType::Int64);
  const Attributes without_axes{Attribute::of_int("keepdims", 0)};
  // A row that starts with more padding than another, and ends without. Two columns count, since that token may also
  // start every text.
  Value* starts = b.pick(is_pad, 1, 0);
  Value* leading = b("Mul", {starts, b("ReduceSum", {b.slice(is_pad, 1, 0, 2), b.ints({1})}, without_axes)});
  Value* is_unmasked = b("Mul", {b("Sub", {starts, b.pick(is_pad, 1, -1)}), b.pick(mask, 1, 0)});
  Value* most = b("ReduceMax", {b("Mul", {leading, is_unmasked})}, without_axes);
  Value* fails = b("Greater", {most, b("ReduceMin", {leading}, without_axes)});
  Value* checked = b("Gather", {b.unsqueeze(ids, {0}), b.cast(fails, ElementType::Int64)});
  checked->producer()->name =
      "onnxsmith: a prompt starts with padding that attention_mask does not hide; pad on the right";
  return checked;
}

}  // namespace onnxsmith
