#include "ops/private_ops.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

/// Queries are [B, S, heads * width]; keys and values are like that too, or [B, heads, T, width].
void separate_operands(ShapeContext& context, int64_t heads, int64_t kv_heads, size_t first_past) {
  const Dims* query = context.shape(0);
  const Dims* value = context.shape(2);
  if (!query || !value || query->size() != 3 || value->size() < 3 || heads < 1 || kv_heads < 1) return;
  const Dim width = value->size() == 4 ? value->back() : floor_div(value->back(), kv_heads);
  context.output().shape = {(*query)[0], (*query)[1], width * heads};
  for (size_t i = 1; i < 3 && i < context.outputs.size(); ++i) {
    const Dims* past = context.shape(first_past + i - 1);
    if (!past || past->size() != 4) continue;
    // GroupQueryAttention may be given a buffer that already has room for the new positions.
    const bool may_share = context.node.is("com.microsoft::GroupQueryAttention");
    context.outputs[i].shape.emplace(*past)[2] =
        may_share ? Dim::unknown_size() : (*past)[2] + (*value)[value->size() - 2];
  }
}

void multi_head_attention(ShapeContext& context) {
  const Node& node = context.node;
  const Dims* packed = node.input(2) ? nullptr : context.shape(node.input(1) ? 1 : 0);
  if (packed && packed->size() == 5 && node.input(0)->rank() >= 3) {
    context.output().shape = {(*context.shape(0))[0], (*context.shape(0))[1], (*packed)[2] * (*packed)[4]};
  } else if (node.inputs().size() <= 8) {
    separate_operands(context, node.int_or("num_heads", 0), node.int_or("num_heads", 0), 6);
  }
}

void group_query_attention(ShapeContext& context) {
  const int64_t heads = context.node.int_or("num_heads", 0);
  const int64_t kv_heads = context.node.int_or("kv_num_heads", 0);
  if (context.node.input(1) || context.node.input(0)->rank() != 3 || heads < 1 || kv_heads < 1)
    return separate_operands(context, heads, kv_heads, 3);
  context.output().shape.emplace(*context.shape(0)).back() =
      floor_div(context.shape(0)->back(), Dim(kv_heads) * 2 + heads) * heads;
}

void packed_attention(ShapeContext& context) {
  const Ints widths = context.node.ints_or("qkv_hidden_sizes");
  if (context.node.input(0)->rank() != 3 || context.node.input(1)->rank() != 2) return;
  context.output().shape.emplace(*context.shape(0)).back() =
      widths.size() == 3 ? widths[2] : floor_div(context.shape(1)->back(), 3);
}

void embed_layer_norm(ShapeContext& context) {
  if (!context.node.input(2)) return;
  for (size_t i = 0; i < context.outputs.size(); ++i)
    context.outputs[i] = {i == 1 ? ElementType::Int32 : context.type(2)};
  if (context.shape(0) && context.node.input(2)->rank() == 2)
    context.output().shape.emplace(*context.shape(0)).push_back(context.shape(2)->back());
}

}  // namespace

void add_attention_rules(ShapeRules& rules) {
  rules[op::attention] = [](ShapeContext& c) {
    separate_operands(c, c.node.int_or("heads", 0), c.node.int_or("kv_heads", 0), 4);
  };
  rules[op::decoder_attention] = [](ShapeContext& c) {
    separate_operands(c, c.node.int_or("heads", 0), c.node.int_or("kv_heads", 0), 3);
  };
  rules["Attention"] = [](ShapeContext& c) {
    if (c.outputs.size() <= 3)
      separate_operands(c, c.node.int_or("q_num_heads", 0), c.node.int_or("kv_num_heads", 0), 4);
  };
  rules["com.microsoft::MultiHeadAttention"] = multi_head_attention;
  rules["com.microsoft::GroupQueryAttention"] = group_query_attention;
  rules["com.microsoft::Attention"] = packed_attention;
  rules["com.microsoft::EmbedLayerNormalization"] = embed_layer_norm;
}

}  // namespace onnxsmith
