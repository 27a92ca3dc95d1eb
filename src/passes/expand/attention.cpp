// Expansions of the attention family and of rotary embedding.
#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <utility>

#include "analysis/masks.h"
#include "ops/operands.h"
#include "passes/expand/expansions.h"

namespace onnxsmith {
namespace {

constexpr ElementType index_type = ElementType::Int64;

/// [B, S, heads * width] to [B, heads, S, width].
Value* by_head(const Builder& b, Value* x, int64_t heads) {
  return x->rank() == 4 ? x : b.transpose(b.reshape(x, {0, 0, heads, -1}), swap_middle);
}

Value* by_position(const Builder& b, Value* x) { return b.reshape(b.transpose(x, swap_middle), {0, 0, -1}); }

/// The common end of all forms. Operands are [B, heads, positions, width].
struct Core {
  Builder b;
  const Node& node;
  const Stores& stores;
  Value* query = nullptr;
  Value* key = nullptr;
  Value* value = nullptr;
  int64_t group = 1;
  /// Their sum is added to the scores; null entries are skipped.
  Values biases;
  /// A query that sees no key gives zeros.
  bool zeroes_dead_rows = false;
  /// One more score for each head, or for all, whose weight is dropped.
  Value* sinks = nullptr;

  Value* lowest() const {
    constexpr double lowest_fp16 = -65504;
    constexpr double lowest_brain_float = -0x1.fep127;
    if (query->type() == ElementType::Float16) return b.number(query, lowest_fp16);
    return b.number(query,
                    query->type() == ElementType::Bfloat16 ? lowest_brain_float : std::numeric_limits<float>::lowest());
  }

  void hide_where(Value* hidden, Value* fill) { biases.push_back(b("Where", {hidden, fill, b.number(query, 0)})); }
  Value* key_positions() const { return b.range(b.size(key, 2)); }
  /// [S, 1], counted from `first`.
  Value* query_positions(Value* first) const { return b.plus(b.unsqueeze(b.range(b.size(query, 2)), {1}), first); }
  void hide_future(Value* first) { hide_where(b("Greater", {key_positions(), query_positions(first)}), lowest()); }

  /// Returns the length of the past, or null.
  Value* append_to(Value* past_key, Value* past_value) {
    if (!past_key || !past_value) return nullptr;
    key = b.concat({past_key, key}, 2);
    value = b.concat({past_value, value}, 2);
    return b.size(past_key, 2);
  }

  Value* repeated(Value* x) const {
    if (group == 1) return x;
    Value* copies = b("Expand", {b.unsqueeze(x, {2}), b.ints({1, 1, group, 1, 1})});
    Value* heads = b("Mul", {b.size(x, 1), b.integer(group)});
    return b("Reshape", {copies, b.vector({b.size(x, 0), heads, b.size(x, 2), b.size(x, 3)})});
  }

  Value* softmax(Value* scores) const {
    if (sinks) {
      Value* rows = b.vector({b.size(query, 0), b.size(query, 1), b.size(query, 2), b.integer(1)});
      scores = b.concat({scores, b("Expand", {b.reshape(sinks, {1, -1, 1, 1}), rows})}, 3);
    }
    Value* weights = b("Softmax", {scores}, {Attribute::of_int("axis", 3)});
    return sinks ? b.slice(weights, 3, 0, -1) : weights;
  }

  Value* attend() const {
    Value* scale = b.number(query, node.float_or("scale", 0));
    if (node.float_or("scale", 0) == 0)
      scale = b.cast(b("Reciprocal", {b("Sqrt", {b.cast(b.size(query, 3), ElementType::Float)})}), query->type());
    Value* scores = stores(b("MatMul", {b("Mul", {query, scale}), b.transpose(repeated(key), {0, 1, 3, 2})}));
    if (const float cap = node.float_or("softcap", 0); cap != 0)
      scores = b("Mul", {b("Tanh", {b("Div", {scores, b.number(query, cap)})}), b.number(query, cap)});
    Value* total = nullptr;
    for (Value* bias : biases) total = total ? b.plus(total, bias) : bias;
    Value* live = nullptr;
    if (zeroes_dead_rows && total) {
      Value* visible = b.cast(b("Greater", {total, lowest()}), query->type());
      live = b("ReduceMax", {visible, b.ints({-1})});
      total = b("Where", {b("Greater", {live, b.number(query, 0)}), total, b.number(query, 0)});
    }
    Value* result = b("MatMul", {softmax(b.plus(scores, total)), repeated(value)});
    return live ? b("Mul", {result, live}) : result;
  }
};

/// An int32 mask of ones and zeros, or of each entry's end and perhaps start.
bool apply_padding(Core& core, Value* mask, bool may_hold_starts) {
  const Builder& b = core.b;
  if (mask == nullptr) return true;
  if (mask->rank() < 1 || mask->rank() > 3) return false;
  mask = b.cast(mask, index_type);
  Value* hidden = nullptr;
  if (mask->rank() == 1) {
    Value* batch = b.size(core.query, 0);
    const auto column = [&](Value* list) { return b.unsqueeze(list, {1, 2, 3}); };
    hidden = b("Not", {b("Less", {core.key_positions(), column(b.slice(mask, 0, b.integer(0), batch))})});
    if (may_hold_starts) {
      Value* padded = b.concat({mask, b.zeros(index_type, b.vector({batch}))}, 0);
      Value* starts = b.slice(padded, 0, batch, b("Add", {batch, batch}));
      hidden = b("Or", {hidden, b("Less", {core.key_positions(), column(starts)})});
    }
  } else {
    hidden = b("Less", {b.unsqueeze(mask, mask->rank() == 2 ? Ints{1, 2} : Ints{1}), b.integer(1)});
  }
  core.hide_where(hidden, b.number(core.query, core.node.float_or("mask_filter_value", -10000)));
  return true;
}

Values with_projection(const Node& node, Rewriter& rewriter, const Stores& stores) {
  Core core{Builder(rewriter), node, stores};
  const Builder& b = core.b;
  const int64_t heads = node.int_or("num_heads", 0);
  const auto columns = node.input(1)->facts.static_shape();
  if (heads < 1 || !columns || columns->size() != 2 || node.int_or("do_rotary", 0) != 0 || node.input(6)) return {};
  const Ints widths = node.ints_or("qkv_hidden_sizes", Ints(3, columns->back() / 3));
  if (widths.size() != 3) return {};
  Value* all = stores(b.plus(b("MatMul", {node.input(0), node.input(1)}), node.input(2)));
  core.query = by_head(b, b.slice(all, 2, 0, widths[0]), heads);
  core.key = by_head(b, b.slice(all, 2, widths[0], widths[0] + widths[1]), heads);
  core.value = by_head(b, b.slice(all, 2, widths[0] + widths[1], columns->back()), heads);
  Value* past = node.input(4) ? core.append_to(b.pick(node.input(4), 0, 0), b.pick(node.input(4), 0, 1)) : nullptr;
  core.biases.push_back(node.input(5));
  if (!apply_padding(core, node.input(3), true)) return {};
  if (node.int_or("unidirectional", 0) != 0) core.hide_future(past);
  return {by_position(b, core.attend()),
          node.output(1) ? b.concat({b.unsqueeze(core.key, {0}), b.unsqueeze(core.value, {0})}, 0) : nullptr};
}

Values multi_head(const Node& node, Rewriter& rewriter, const Stores& stores) {
  Core core{Builder(rewriter), node, stores};
  const Builder& b = core.b;
  const int64_t heads = node.int_or("num_heads", 0);
  if (heads < 1 || node.input(8) || (node.input(2) && node.input(2)->rank() < 0)) return {};
  Values operands{node.input(0), node.input(1), node.input(2)};
  if (!node.input(2)) {
    // Packed as [B, S, heads, 3, width] in the query, or as [B, T, heads, 2, width] in the key.
    const int64_t first = node.input(1) ? 1 : 0;
    for (int64_t i = first; i < 3; ++i) operands[i] = b.reshape(b.pick(node.input(first), 3, i - first), {0, 0, -1});
  }
  if (Value* bias = node.input(3)) {
    // Keys and values that come head by head have their bias already.
    const bool only_queries = operands[1]->rank() == 4;
    Value* start = b.integer(0);
    for (Value*& operand : std::span(operands).first(only_queries ? 1 : 3)) {
      Value* end = b("Add", {start, b.size(operand, 2)});
      operand = stores(b.plus(operand, b.slice(bias, 0, std::exchange(start, end), end)));
    }
  }
  core.query = by_head(b, operands[0], heads);
  core.key = by_head(b, operands[1], heads);
  core.value = by_head(b, operands[2], heads);
  Value* past = core.append_to(node.input(6), node.input(7));
  core.biases.push_back(node.input(5));
  if (!apply_padding(core, node.input(4), false)) return {};
  if (node.int_or("unidirectional", 0) != 0) core.hide_future(past);
  return {by_position(b, core.attend()), core.key, core.value};
}

/// Writes the new positions into the cache from `starts` on, which is [B, 1, 1, 1]. The cache grows to `total` unless
/// it is a buffer that is longer already; what lies behind the new positions is zero.
Value* write_into_cache(const Builder& b, Value* cache, Value* fresh, Value* starts, Value* total) {
  Value* stored = b.size(cache, 2);
  Value* count = b.size(fresh, 2);
  Value* length = b("Where", {b("Less", {stored, total}), total, stored});
  Value* slot = b.unsqueeze(b.range(length), {1});
  Value* offset = b("Sub", {slot, starts});
  Value* in_fresh = b("Add", {stored, b("Where", {b("Less", {offset, count}), offset, count})});
  Value* sources = b("Where", {b("Less", {slot, starts}), slot, in_fresh});
  const auto shape = [&](Value* rows) {
    return b.vector({b.size(fresh, 0), b.size(fresh, 1), rows, b.size(fresh, 3)});
  };
  Value* all = b.concat({cache, fresh, b.zeros(fresh->type(), shape(b.integer(1)))}, 2);
  return b("GatherElements", {all, b("Expand", {sources, shape(length)})}, {Attribute::of_int("axis", 2)});
}

Values grouped_query(const Node& node, Rewriter& rewriter, const Stores& stores) {
  Core core{Builder(rewriter), node, stores};
  const Builder& b = core.b;
  const int64_t heads = node.int_or("num_heads", 0);
  const int64_t kv_heads = node.int_or("kv_num_heads", 0);
  const bool rotates = node.int_or("do_rotary", 0) != 0;
  // Later inputs describe a quantized cache, or norms.
  const bool has_more_inputs = std::ranges::any_of(node.inputs() | std::views::drop(12), std::identity{});
  if (heads < 1 || kv_heads < 1 || !node.input(5) || !node.input(6) || has_more_inputs || (rotates && !node.input(8)))
    return {};
  if (Value* sinks = node.input(11)) {
    if (uniform_value(sinks).value_or(0) > unreachable_bias) core.sinks = sinks;
  } else if (node.int_or("smooth_softmax", 0) == 1) {
    core.sinks = b.number(node.input(0), 0);
  }
  core.group = heads / kv_heads;
  if (node.input(1) && node.input(2)) {
    core.query = by_head(b, node.input(0), heads);
    core.key = by_head(b, node.input(1), kv_heads);
    core.value = by_head(b, node.input(2), kv_heads);
  } else {
    Value* all = by_head(b, node.input(0), heads + 2 * kv_heads);
    core.query = b.slice(all, 1, 0, heads);
    core.key = b.slice(all, 1, heads, heads + kv_heads);
    core.value = b.slice(all, 1, heads + kv_heads, heads + 2 * kv_heads);
  }
  Value* count = b.size(core.query, 2);
  Value* total = b.reshape(b.cast(node.input(6), index_type), {});
  Value* ends = b("Add", {b.reshape(b.cast(node.input(5), index_type), {-1, 1, 1, 1}), b.integer(1)});
  // A first prompt starts at 0 however much of it is padding.
  Value* starts = b("Mul", {b("Sub", {ends, count}), b.cast(b("Less", {count, total}), index_type)});
  Value* positions = core.query_positions(starts);
  for (Value** operand : rotates ? std::vector{&core.query, &core.key} : std::vector<Value**>{}) {
    *operand = stores(emit_rotation(b, *operand, node.input(9) ? node.input(9) : b.reshape(positions, {0, -1}),
                                    node.input(7), node.input(8), node.int_or("rotary_interleaved", 0) != 0));
  }
  Values present{core.key, core.value};
  for (size_t i = 0; i < 2 && node.input(3 + i); ++i)
    present[i] = write_into_cache(b, node.input(3 + i), present[i], starts, total);
  core.key = b.slice(present[0], 2, b.integer(0), total);
  core.value = b.slice(present[1], 2, b.integer(0), total);
  core.biases.push_back(node.input(10));
  Value* hidden = b("Greater", {core.key_positions(), positions});
  if (const int64_t window = node.int_or("local_window_size", -1); window > 0)
    hidden = b("Or", {hidden, b("Less", {core.key_positions(), b("Sub", {positions, b.integer(window - 1)})})});
  core.hide_where(hidden, b.number(core.query, -std::numeric_limits<double>::infinity()));
  return {by_position(b, core.attend()), present[0], present[1]};
}

template <bool zeroes_dead_rows>
Values standard_attention(const Node& node, Rewriter& rewriter, const Stores& stores) {
  Core core{
      .b = Builder(rewriter), .node = node, .stores = stores, .zeroes_dead_rows = zeroes_dead_rows && node.input(3)};
  const Builder& b = core.b;
  const auto heads_of = [&](const Value* x, const char* attribute) {
    return x->rank() == 4 ? (*x->facts.shape)[1].constant().value_or(0)
                          : (x->rank() == 3 ? node.int_or(attribute, 0) : 0);
  };
  const int64_t heads = heads_of(node.input(0), "q_num_heads");
  const int64_t kv_heads = heads_of(node.input(1), "kv_num_heads");
  Value* mask = node.input(3);
  // Runtimes disagree on whether the cap comes before the mask.
  const bool is_disputed = mask && node.float_or("softcap", 0) != 0;
  if (heads < 1 || kv_heads < 1 || node.input(6) || is_disputed || node.input(2)->type() != node.input(0)->type())
    return {};
  core.group = heads / kv_heads;
  core.query = by_head(b, node.input(0), heads);
  core.key = by_head(b, node.input(1), kv_heads);
  core.value = by_head(b, node.input(2), kv_heads);
  Value* past = core.append_to(node.input(4), node.input(5));
  if (mask && mask->type() == ElementType::Bool) {
    core.hide_where(b("Not", {mask}), core.lowest());
  } else if (mask) {
    core.biases.push_back(b.cast(mask, core.query->type()));
  }
  if (node.int_or("is_causal", 0) != 0) core.hide_future(past);
  return {node.input(0)->rank() == 4 ? core.attend() : by_position(b, core.attend()), core.key, core.value};
}

Values rotary(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  const bool is_standard = node.is("RotaryEmbedding");
  Value* x = node.input(0);
  Value* positions = node.input(is_standard ? 3 : 1);
  Value* cos = node.input(is_standard ? 1 : 2);
  Value* sin = node.input(is_standard ? 2 : 3);
  if (x->rank() < 3 || (positions && positions->rank() < 0) || node.int_or("is_packed_batching", 0) != 0) return {};
  Value* heads = x;
  if (const int64_t count = node.int_or("num_heads", 0); x->rank() == 3 && count > 0) {
    heads = by_head(b, x, count);
  } else if (x->rank() == 3) {
    Value* width = b("Mul", {b.size(cos, 1), b.integer(2)});
    heads = b.transpose(b("Reshape", {x, b.vector({b.integer(0), b.integer(0), b.integer(-1), width})}), swap_middle);
  }
  if (positions && positions->rank() < 2) positions = b.plus(b.unsqueeze(b.range(b.size(heads, 2)), {0}), positions);
  if (const int64_t rotated = node.int_or("rotary_embedding_dim", 0); rotated > 0) {
    cos = b.slice(cos, -1, 0, rotated / 2);
    sin = b.slice(sin, -1, 0, rotated / 2);
  }
  Value* y = emit_rotation(b, heads, positions, cos, sin, node.int_or("interleaved", 0) != 0);
  return {x->rank() == 3 ? by_position(b, y) : y};
}

}  // namespace

Value* emit_rotation(const Builder& b, Value* x, Value* positions, Value* cos, Value* sin, bool interleaved) {
  Value* pairs = b.size(cos, -1);
  Value* end = b("Add", {pairs, pairs});
  for (Value** table : {&cos, &sin}) *table = b.unsqueeze(positions ? b("Gather", {*table, positions}) : *table, {1});
  Value* rotated = b.slice(x, 3, b.integer(0), end);
  Value* first = interleaved ? b.slice(rotated, 3, 0, INT32_MAX, 2) : b.slice(x, 3, b.integer(0), pairs);
  Value* second = interleaved ? b.slice(rotated, 3, 1, INT32_MAX, 2) : b.slice(x, 3, pairs, end);
  Values parts{b("Sub", {b("Mul", {first, cos}), b("Mul", {second, sin})}),
               b("Add", {b("Mul", {second, cos}), b("Mul", {first, sin})})};
  if (interleaved)
    parts = {b.reshape(b.concat({b.unsqueeze(parts[0], {4}), b.unsqueeze(parts[1], {4})}, 4), {0, 0, 0, -1})};
  parts.push_back(b.slice(x, 3, end, b.size(x, 3)));
  return b.concat(parts, 3);
}

Values emit_attention_behind_product(const Node& attention, Rewriter& rewriter) {
  const Builder b(rewriter);
  const auto columns = attention.input(1)->facts.static_shape();
  const Value* mask = attention.input(3);
  // A list may hold starts as well as ends, which only this operator reads.
  const bool has_lengths =
      mask && mask->rank() == 1 &&
      (mask->made_by("com.microsoft::EmbedLayerNormalization") ||
       (attention.input(0)->rank() == 3 && mask->facts.shape->front() == attention.input(0)->facts.shape->front()));
  const bool has_plain_mask = !mask || has_lengths || mask->rank() == 2 || mask->rank() == 3;
  if (rewriter.opset() < Builder::oldest_opset || !columns || !has_plain_mask || attention.input(6) ||
      attention.int_or("do_rotary", 0) != 0)
    return {};
  const Ints widths = attention.ints_or("qkv_hidden_sizes", Ints(3, columns->back() / 3));
  if (widths.size() != 3) return {};
  Value* all = b("MatMul", {attention.input(0), attention.input(1)});
  all->producer()->name = attention.name;
  Value* past = attention.input(4);
  Attributes attributes = attention.attributes;
  std::erase_if(attributes, [](const Attribute& each) {
    return !std::ranges::contains(std::array{"num_heads", "scale", "unidirectional", "mask_filter_value"}, each.name);
  });
  const bool has_present = attention.output(1) != nullptr;
  const Node& fused = rewriter.emit_node(
      "com.microsoft::MultiHeadAttention",
      {b.slice(all, 2, 0, widths[0]), b.slice(all, 2, widths[0], widths[0] + widths[1]),
       b.slice(all, 2, widths[0] + widths[1], columns->back()), attention.input(2), attention.input(3),
       attention.input(5), past ? b.pick(past, 0, 0) : nullptr, past ? b.pick(past, 0, 1) : nullptr},
      attributes, has_present ? 3 : 1);
  return {fused.output(),
          has_present ? b.concat({b.unsqueeze(fused.output(1), {0}), b.unsqueeze(fused.output(2), {0})}, 0) : nullptr};
}

void add_attention_expansions(Expansions& expansions) {
  expansions.insert({{"com.microsoft::Attention", with_projection},
                     {"com.microsoft::MultiHeadAttention", multi_head},
                     {"com.microsoft::GroupQueryAttention", grouped_query},
                     {"com.microsoft::RotaryEmbedding", rotary},
                     {"Attention", standard_attention<false>},
                     {"RotaryEmbedding", rotary}});
}

Values emit_attention_with_zeroed_rows(const Node& node, Rewriter& rewriter) {
  return standard_attention<true>(node, rewriter, std::identity{});
}

}  // namespace onnxsmith
