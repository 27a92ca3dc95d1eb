#include "passes/prune/kept_tokens.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/masks.h"
#include "analysis/padding.h"
#include "passes/prune/narrow_masks.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

using enum TokenReader::Kind;

constexpr int64_t squeeze_takes_axes = 13;
constexpr int64_t reduce_takes_axes = 18;
/// A row of a bias that peaks below this may give weight to what it hides.
constexpr double lowest_live_peak = -1e3;
/// Leaves room for what is added to a mask, such as a bias for the distance.
constexpr double finite_hiding_level = 0.9 * masking_bias;
constexpr const char* finite_mask_assumption =
    "attention scores differ by much less than the finite value that masks them, so padding gets no weight";

bool picks_first(const TokenReader& reader) {
  return reader.kind == Indices && reader.rank == 2 && reader.node->is("Gather") &&
         constant_ints(reader.node->input(1)) == Ints{0};
}

/// Whether a query that sees no key matters only if it is read. Under minus infinity it gives NaN, which spreads.
bool spares_blind_queries(const TokenReader& reader) {
  return reader.has_sparse_queries && (*reader.selector->facts.shape)[2] != 1 &&
         (std::isfinite(weakest_fill(reader.selector).value_or(0)) || reader.node->int_or("zeroes_dead_rows", 0) != 0);
}

}  // namespace

KeptTokens::KeptTokens(Rewriter& rewriter, Value* sizes, const std::vector<TokenReader>& readers)
    : rewriter_(rewriter),
      b_(rewriter),
      sizes_(sizes),
      first_(b_("Equal", {b_.range(b_.pick(sizes, 0, 1)), b_.integer(0)})) {
  std::set<std::tuple<TokenReader::Kind, const void*, int64_t, int64_t, bool>> done;
  for (const TokenReader& reader : readers) {
    const bool is_bias = reader.kind == Bias || reader.kind == Penalty;
    const void* source = reader.selector ? static_cast<const void*>(reader.selector) : reader.node;
    if (picks_first(reader) ||
        !done.emplace(reader.kind, source, reader.rank, reader.axis, spares_blind_queries(reader)).second)
      continue;
    is_bias ? add_bias(reader) : keep(reader.kind == Indices ? indexed(reader) : weighted(reader));
  }
  // Unless it is read, the first token need not be right, and so may be blind.
  const bool is_first_read = std::ranges::any_of(readers, picks_first);
  if (is_first_read) keep(first_);
  if (!blind_queries_.empty()) {
    Value* blind = blind_queries_[0];
    for (Value* more : std::span(blind_queries_).subspan(1)) blind = b_("Or", {blind, more});
    Value* is_read = b_.cast(b_("And", {blind, kept_}), ElementType::Float);
    keep(b_.cast(emit_with_axes(rewriter, "ReduceMax", is_read, {1}, reduce_takes_axes), ElementType::Bool));
  }
  if (!is_first_read) keep(first_);
  kept_ = b_("Expand", {kept_, sizes});

  places_ = b_.transpose(b_("NonZero", {kept_}), {1, 0});
  Value* counts = b_("CumSum", {b_.reshape(b_.cast(kept_, ElementType::Int64), {-1}), b_.integer(0)});
  sources_ = b_("Reshape", {b_("Sub", {counts, b_.integer(1)}), sizes});
}

/// The selector with the reader's rank.
Value* KeptTokens::aligned(const TokenReader& reader) const {
  Value* selector = reader.selector;
  for (int64_t axis = 1; axis < reader.rank; ++axis) {
    Value* narrow = axis == reader.axis ? nullptr : without_repeats(rewriter_, selector, axis - reader.rank);
    if (narrow) selector = narrow;
  }
  return with_rank(rewriter_, selector, reader.rank);
}

/// Reduces all axes but the first and `axis` away.
Value* KeptTokens::by_token(Value* x, int64_t axis, const char* reduction) const {
  Ints others;
  for (int64_t each = 1; each < x->rank(); ++each) {
    if (each != axis) others.push_back(each);
  }
  if (others.empty()) return x;
  const ElementType type = x->type();
  if (std::ranges::any_of(others, [&](int64_t each) { return (*x->facts.shape)[each] != 1; })) {
    x = type == ElementType::Bool ? b_.cast(x, ElementType::Float) : x;
    x = b_.cast(emit_with_axes(rewriter_, reduction, x, others, reduce_takes_axes), type);
  }
  return emit_with_axes(rewriter_, "Squeeze", x, others, squeeze_takes_axes);
}

Value* KeptTokens::weighted(const TokenReader& reader) const {
  Value* counts = b_.cast(aligned(reader), ElementType::Bool);
  return by_token(reader.kind == Exclusion ? b_("Not", {counts}) : counts, reader.axis, "ReduceMax");
}

/// Lets the node pick from the tokens' numbers instead.
Value* KeptTokens::indexed(const TokenReader& reader) const {
  const Node& node = *reader.node;
  Value* numbers = b_.range(b_("Mul", {b_.pick(sizes_, 0, 0), b_.pick(sizes_, 0, 1)}));
  Value* source = reader.rank == 2 ? b_("Reshape", {numbers, sizes_}) : numbers;
  const Attributes attributes =
      node.is("GatherND") ? node.attributes : Attributes{Attribute::of_int("axis", reader.rank - 1)};
  Value* indices = node.is("GatherElements") ? b_.reshape(node.input(1), {0, -1}) : node.input(1);
  Value* picked = node.is("Slice") ? emit_slice(rewriter_, source, slice_axes(node).value())
                                   : b_(node.kind(), {source, indices}, attributes);
  picked = b_.reshape(picked, {-1});
  Value* marked = b_("ScatterElements", {numbers, picked, b_("Sub", {b_.integer(-1), picked})});
  return b_("Reshape", {b_("Less", {marked, b_.integer(0)}), sizes_});
}

void KeptTokens::add_bias(const TokenReader& reader) {
  const bool is_finite = weakest_fill(reader.selector).value_or(unreachable_bias) > unreachable_bias;
  const double of_scores = is_finite ? finite_hiding_level : unreachable_bias;
  const double level = is_plain_attention(*reader.node) ? of_scores : absorbing_bias;
  if (level > unreachable_bias) rewriter_.assume(finite_mask_assumption);
  Value* bias = b_.cast(aligned(reader), ElementType::Float);
  if (reader.selector->type() == ElementType::Bool)
    bias = b_("Mul", {b_("Sub", {b_.number(bias, 1), bias}), b_.number(bias, absorbing_bias)});
  if (reader.kind == Penalty) bias = b_("Neg", {bias});
  Value* highest = by_token(bias, reader.axis, "ReduceMax");
  if (product(*highest->facts.shape) == product(*bias->facts.shape)) {
    // One row for each sample. If it hides every token alike, it hides none.
    Value* peak = emit_with_axes(rewriter_, "ReduceMax", highest, {1}, reduce_takes_axes);
    return keep(b_("GreaterOrEqual", {highest, b_("Add", {peak, b_.number(bias, level)})}));
  }
  keep(b_("Greater", {highest, b_.number(bias, level)}));

  Value* peaks = emit_with_axes(rewriter_, "ReduceMax", bias, {reader.axis}, reduce_takes_axes);
  const bool has_queries = spares_blind_queries(reader) && (*bias->facts.shape)[2] != 1;
  Value* blind =
      b_("Less", {by_token(peaks, has_queries ? 2 : reader.axis, "ReduceMin"), b_.number(bias, lowest_live_peak)});
  has_queries ? blind_queries_.push_back(blind) : keep(blind);
}

Value* KeptTokens::soften(Value* bias) const {
  constexpr double vanishing = 40;
  Value* own = by_token(bias, 3, "ReduceMax");
  // A huge number would absorb what is taken off it, so a positive one becomes 0 and a negative one doubles.
  Value* source = b_("Min", {unpack(pack(own)), b_.number(own, 0)});
  Value* lower = b_("Sum", {source, source, b_.number(own, -vanishing)});
  return b_.unsqueeze(b_("Where", {kept_, own, lower}), {1, 2});
}

}  // namespace onnxsmith
