#include "importers/parts/rotary.h"

#include "passes/lower/decoder_forms.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {

Rotary::Rotary(NetworkBuilder& net, const DecoderConfig& config, Value* x, Value* mask, Value* positions)
    : net_(net), config_(config), mask_(mask), positions_(positions), query_gains_(query_gains(x)) {}

Value* Rotary::query_gains(Value* x) const {
  const Rope& rope = config_.rope;
  if (rope.query_growth == 0) return nullptr;
  const Builder& b = net_.ops();
  return b("Gather", {net_.constant("query_gains", rope.query_gains()),
                      positions_ ? positions_ : emit_new_positions(b, mask_, b.size(x, 1))});
}

/// LongRoPE's two tables are one below the other. A run takes only the rows that it needs, where an If would copy all.
Values Rotary::tables(const Rope& rope, const std::string& suffix) {
  const Builder& b = net_.ops();
  const int64_t context = config_.rope.context;
  const auto both = [&](Tensor (Rope::Angles::*wave)(int64_t) const) {
    if (!rope.long_angles) return (rope.angles.*wave)(context);
    return concatenated({(rope.angles.*wave)(rope.short_length), (*rope.long_angles.*wave)(context)}, 0);
  };
  Value* cosines = net_.constant("cos_cache" + suffix, both(&Rope::Angles::cosines));
  Value* sines = net_.constant("sin_cache" + suffix, both(&Rope::Angles::sines));
  if (!rope.long_angles) return {cosines, sines, positions_};
  Value* length = positions_
                      ? b("Add", {b("ReduceMax", {positions_}, {Attribute::of_int("keepdims", 0)}), b.integer(1)})
                      : b.size(mask_, 1);
  Value* first =
      b("Where", {b("Greater", {length, b.integer(rope.short_length)}), b.integer(rope.short_length), b.integer(0)});
  if (positions_ != nullptr) return {cosines, sines, b("Add", {positions_, first})};
  Value* end = b("Add", {first, length});
  return {b.slice(cosines, 0, first, end), b.slice(sines, 0, first, end), nullptr};
}

void Rotary::add_to(DecoderLayer::Context& context, DecoderConfig::Rotation rotation) {
  using enum DecoderConfig::Rotation;
  context.query_gains = query_gains_;
  if (rotation == None) return;
  Values& own = tables_[rotation];
  if (own.empty()) own = rotation == Local ? tables(config_.local_rope, "_local") : tables(config_.rope, "");
  context.cosines = own[0];
  context.sines = own[1];
  context.positions = own[2];
}

}  // namespace onnxsmith
