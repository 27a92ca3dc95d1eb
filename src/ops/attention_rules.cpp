#include "algebra/size_names.h"
#include "ops/private_ops.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

/// Records what a kernel checks when it runs.
void demand(ShapeContext& context, Dim a, Dim b) { context.relations.require(Constraint::Kind::Equal, a, b); }

/// ONNX Runtime's own kernels take a bias [B or 1, heads or 1, S, T].
void demand_of_bias(ShapeContext& context, Dim keys) {
  const Dims* bias = context.shape(5);
  if (!bias || bias->size() != 4) return;
  const Dims& query = *context.shape(0);
  if (!(*bias)[0].is_constant()) demand(context, broadcast((*bias)[0], query[0]), query[0]);
  demand(context, (*bias)[2], query[1]);
  demand(context, (*bias)[3], keys);
}

/// All operands have one batch size, and the cached keys and values one length.
void demand_of_operands(ShapeContext& context, size_t first_past) {
  for (const size_t input : {size_t{1}, size_t{2}, first_past, first_past + 1}) {
    const Dims* operand = context.shape(input);
    if (operand && operand->size() >= 3) demand(context, operand->front(), context.shape(0)->front());
  }
  const Dims* fresh = context.shape(1);
  if (context.node.is("Attention") && fresh && fresh->size() == context.shape(2)->size())
    demand(context, (*fresh)[fresh->size() - 2], (*context.shape(2))[fresh->size() - 2]);
  const Dims* keys = context.shape(first_past);
  const Dims* values = context.shape(first_past + 1);
  if (keys && values && keys->size() == 4 && values->size() == 4) demand(context, (*keys)[2], (*values)[2]);
}

/// Queries are [B, S, heads * width]; keys and values are like that too, or [B, heads, T, width].
void separate_operands(ShapeContext& context, int64_t heads, int64_t kv_heads, size_t first_past) {
  const Dims* query = context.shape(0);
  const Dims* value = context.shape(2);
  if (!query || !value || query->size() != 3 || value->size() < 3 || heads < 1 || kv_heads < 1) return;
  if (domain_of(context.node.kind()) != op::private_domain) demand_of_operands(context, first_past);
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
    demand(context, packed->front(), context.shape(0)->front());
  } else if (node.inputs().size() <= 8) {
    separate_operands(context, node.int_or("num_heads", 0), node.int_or("num_heads", 0), 6);
    const Dims* keys = context.shape(1);
    const Dims* past = context.shape(6);
    if (!context.output().shape || !keys || keys->size() != context.shape(2)->size()) return;
    const Dim fresh = (*keys)[keys->size() - 2];
    demand(context, fresh, (*context.shape(2))[keys->size() - 2]);
    // With other lengths the kernel lays its causal mask out wrongly.
    if (node.input(6) && node.int_or("unidirectional", 0) != 0 && are_namesakes(fresh, (*context.shape(0))[1]))
      demand(context, fresh, (*context.shape(0))[1]);
    if (!node.input(6) || (past && past->size() == 4 && keys->size() == 3))
      demand_of_bias(context, past ? (*past)[2] + fresh : fresh);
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
  if (!context.node.input(4)) demand_of_bias(context, (*context.shape(0))[1]);
}

void embed_layer_norm(ShapeContext& context) {
  if (!context.node.input(2)) return;
  for (size_t i = 0; i < context.outputs.size(); ++i)
    context.outputs[i] = {i == 1 ? ElementType::Int32 : context.type(2)};
  if (context.shape(0) && context.node.input(2)->rank() == 2)
    context.output().shape.emplace(*context.shape(0)).push_back(context.shape(2)->back());
  const Dims* words = context.shape(0);
  const Dims* segments = context.shape(1);
  for (size_t axis = 0; words && segments && axis < std::min(words->size(), segments->size()); ++axis)
    demand(context, (*words)[axis], (*segments)[axis]);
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
