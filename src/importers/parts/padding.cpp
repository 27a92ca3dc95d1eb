#include "importers/parts/padding.h"

namespace onnxsmith {
namespace {

Value* row_sums(const Builder& b, Value* rows) { return b("ReduceSum", {rows, b.ints({1})}); }

/// Only after a cache can the mask have ones beyond its `first` columns, one for each new token. It may be a buffer of
/// fixed length.
Value* follows_cache(const Builder& b, Value* mask, Value* first) {
  return b("Greater", {row_sums(b, mask), row_sums(b, first)});
}

class CountedPadding final : public PromptPadding {
 public:
  CountedPadding(const Builder& b, Value* x, Value* mask, bool moves_tokens) : b_(b), moves_tokens_(moves_tokens) {
    Value* count = b.size(x, 1);
    Value* columns = counting_to(count);
    Value* ones = b.cast(mask, index_type);
    Value* first = b("Gather", {ones, columns}, {Attribute::of_int("axis", 1)});
    is_real_ = b("Max", {first, b.cast(follows_cache(b, ones, first), index_type)});
    numbers_ = b("Reshape", {counting_to(b("Mul", {b.size(x, 0), count})), b.vector({b.size(x, 0), count})});
    places_ = numbers_;
    if (!moves_tokens) return;
    // A real token moves forward past the padding before it, and padding moves back past the real tokens after it.
    Value* real_so_far = b("CumSum", {is_real_, b.integer(1)});
    Value* forward = b("Sub", {real_so_far, b("Add", {columns, b.number(columns, 1)})});
    Value* backward = b("Sub", {row_sums(b, is_real_), real_so_far});
    places_ = b("Add", {numbers_, b("Where", {b.cast(is_real_, ElementType::Bool), forward, backward})});
    // What the decoder demands of its mask, and inference cannot see.
    places_->facts.shape = Dims{(*x->facts.shape)[0], (*x->facts.shape)[1]};
  }

  Value* to_front(Value* x, int64_t width) const override {
    if (!moves_tokens_) return x;
    Value* places = b_.reshape(places_, {-1});
    const auto scattered = [&](Value* each) {
      Value* flat = b_.reshape(each, {-1});
      return b_("Reshape", {b_("ScatterElements", {flat, places, flat}), b_("Shape", {each})});
    };
    return width == 0 ? scattered(b_.cast(x, index_type)) : tokens_at(x, scattered(numbers_), width);
  }
  Value* back(Value* x, int64_t width) const override { return moves_tokens_ ? tokens_at(x, places_, width) : x; }
  Value* last_tokens(Value* x, int64_t width) const override {
    return tokens_at(x, b_("ReduceMax", {b_("Mul", {is_real_, places_}), b_.ints({1})}), width);
  }

 private:
  // WebGPU has next to no kernels for int64.
  static constexpr ElementType index_type = ElementType::Int32;

  Value* counting_to(Value* count) const {
    Value* end = b_.cast(count, index_type);
    return b_("Range", {b_.number(end, 0), end, b_.number(end, 1)});
  }
  Value* tokens_at(Value* x, Value* numbers, int64_t width) const {
    return b_("Gather", {b_.reshape(x, {-1, width}), numbers});
  }

  Builder b_;
  bool moves_tokens_;
  /// Each is [batch, new positions]: ones and zeros; 0, 1, ... through the batch; and the number that a token moves to.
  Value* is_real_;
  Value* numbers_;
  Value* places_;
};

class SortedPadding final : public PromptPadding {
 public:
  SortedPadding(Rewriter& rewriter, Value* x, Value* mask) : b_(rewriter) {
    Value* count = b_.slice(b_("Shape", {x}), 0, 1, 2);
    Value* first = b_("Slice", {mask, b_.ints({0}), count, b_.ints({1})});
    is_real_ = b_("Where", {follows_cache(b_, mask, first), b_.integer(1), first});
    // TopK keeps equal numbers in their order.
    origins_ = rewriter.emit_node("TopK", {is_real_, count}, {}, 2).output(1);
    places_ = rewriter.emit_node("TopK", {origins_, count}, {Attribute::of_int("largest", 0)}, 2).output(1);
  }

  Value* to_front(Value* x, int64_t width) const override {
    // Either way inference sees that the sizes stay.
    return width == 0 ? b_("ScatterElements", {x, places_, x}, {Attribute::of_int("axis", 1)})
                      : b_("Reshape", {tokens_at(x, origins_), b_("Shape", {x})});
  }
  Value* back(Value* x, int64_t /*width*/) const override { return tokens_at(x, places_); }
  Value* last_tokens(Value* x, int64_t /*width*/) const override {
    return tokens_at(x, b_("Sub", {row_sums(b_, is_real_), b_.integer(1)}));
  }

 private:
  Value* tokens_at(Value* x, Value* columns) const {
    return b_("GatherND", {x, b_.unsqueeze(columns, {2})}, {Attribute::of_int("batch_dims", 1)});
  }

  Builder b_;
  /// Each is [batch, new positions]: ones and zeros; the column that a token comes from; and that which it moves to.
  Value* is_real_;
  Value* origins_;
  Value* places_;
};

}  // namespace

std::unique_ptr<PromptPadding> counted_padding(const Builder& b, Value* x, Value* mask, bool moves_tokens) {
  return std::make_unique<CountedPadding>(b, x, mask, moves_tokens);
}

std::unique_ptr<PromptPadding> sorted_padding(Rewriter& rewriter, Value* x, Value* mask) {
  return std::make_unique<SortedPadding>(rewriter, x, mask);
}

Value* refusing_unmasked_padding(const Builder& b, Value* ids, Value* mask, int64_t pad_token) {
  const Attribute without_axes = Attribute::of_int("keepdims", 0);
  Value* is_pad = b.cast(b("Equal", {ids, b.integer(pad_token)}), ElementType::Int32);
  Value* leading = b("ArgMin", {is_pad}, {Attribute::of_int("axis", 1), without_axes});
  // Only more than in another row count, since that token may also start every text.
  Value* most_unmasked = b("ReduceMax", {b("Mul", {leading, b.pick(mask, 1, 0)})}, {without_axes});
  Value* fails = b("Greater", {most_unmasked, b("ReduceMin", {leading}, {without_axes})});
  Value* checked = b("Gather", {b.unsqueeze(ids, {0}), b.cast(fails, ElementType::Int64)});
  checked->producer()->name =
      "onnxsmith: a prompt starts with padding that attention_mask does not hide; pad on the right";
  return checked;
}

}  // namespace onnxsmith
