// Expansions of convolutions, products, norms and gates.
#include <algorithm>
#include <numeric>
#include "ops/operands.h"
#include "passes/expand/expansions.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;

Attributes without(Attributes attributes, std::string_view prefix) {
  std::erase_if(attributes, [&](const Attribute& each) { return each.name.starts_with(prefix); });
  return attributes;
}

Values nhwc_conv(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  // The check folds nothing, and would transpose the weights in every run.
  const Tensor* weights = node.input(1)->constant();
  const bool is_stored = weights && weights->rank() == 4 && weights->count() > 0 && can_rearrange(*weights);
  const Values inputs{
      b.transpose(node.input(0), channels_first),
      is_stored ? rewriter.constant(transposed(*weights, channels_first)) : b.transpose(node.input(1), channels_first),
      node.input(2)};
  return {b.transpose(b("Conv", inputs, node.attributes), channels_last)};
}

/// The statistics are taken in fp32.
Values group_norm(const Node& node, Rewriter& rewriter, const Stores& stores) {
  const Builder b(rewriter);
  const int64_t groups = node.int_or("groups", 0);
  constexpr int64_t most_groups = 1 << 16;
  Value* skip = node.input(3);
  if (groups < 1 || groups > most_groups || (skip && skip->rank() < 0)) return {};
  const bool is_last = node.int_or("channels_last", 1) != 0;
  Value* sum = node.input(0);
  if (skip) sum = stores(b.plus(b.plus(sum, node.input(4)), skip->rank() == 2 ? b.unsqueeze(skip, {1, 2}) : skip));
  Value* x = b.cast(is_last ? b.transpose(sum, channels_first) : sum, fp32);
  const auto filled = [&](double value) { return rewriter.constant(Tensor::filled(fp32, {groups}, value)); };
  const auto per_channel = [&](size_t i) { return b.reshape(b.cast(node.input(i), fp32), {-1, 1, 1}); };
  Value* y = b("InstanceNormalization", {b.reshape(x, {0, groups, -1}), filled(1), filled(0)},
               {Attribute::of_float("epsilon", node.float_or("epsilon", 1e-5F))});
  y = b("Add", {b("Mul", {b("Reshape", {y, b("Shape", {x})}), per_channel(1)}), per_channel(2)});
  if (node.int_or("activation", 0) == 1) y = b("Mul", {y, b("Sigmoid", {y})});
  y = b.cast(y, sum->type());
  return {is_last ? b.transpose(y, channels_last) : y, sum};
}

Values skip_layer_norm(const Node& node, Rewriter& rewriter, const Stores& stores) {
  const Builder b(rewriter);
  const bool is_centered = node.is("com.microsoft::SkipLayerNormalization");
  Value* sum = stores(b.plus(b.plus(node.input(0), node.input(is_centered ? 4 : 3)), node.input(1)));
  // GPU kernels of many releases also keep the mean square in the element type, and an overflow there spoils the row.
  Value* square = emit_with_axes(rewriter, "ReduceMean", b("Mul", {sum, sum}), {-1}, 18);
  Value* stored = stores(square);
  Value* x = stored == square ? sum : b("Add", {sum, b("Sub", {stored, stored})});
  return {b(is_centered ? "LayerNormalization" : "SimplifiedLayerNormalization",
            {x, node.input(2), is_centered ? node.input(3) : nullptr},
            {Attribute::of_float("epsilon", node.float_or("epsilon", 1e-12F))}),
          nullptr, nullptr, sum};
}

Values embed_layer_norm(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  Value* ids = node.input(0);
  if (!node.input(2) || !node.input(3) || !node.input(5) || (node.input(1) && !node.input(4))) return {};
  Value* positions = node.input(8) ? node.input(8) : b.range(b.size(ids, 1));
  Value* sum = b("Add", {b("Gather", {node.input(2), ids}), b("Gather", {node.input(3), positions})});
  if (node.input(1)) sum = b("Add", {sum, b("Gather", {node.input(4), node.input(1)})});
  Value* lengths = node.input(7) ? b.reshape(emit_with_axes(rewriter, "ReduceSum", node.input(7), {1}, 13), {-1})
                                 : b.zeros(ElementType::Int32, b.vector({b.size(ids, 0)}));
  return {b("LayerNormalization", {sum, node.input(5), node.input(6)},
            {Attribute::of_float("epsilon", node.float_or("epsilon", 1e-12F))}),
          lengths, sum};
}

Values bias_add(const Node& node, Rewriter& rewriter, const Stores& stores) {
  const Builder b(rewriter);
  return {b.plus(stores(b.plus(node.input(0), node.input(1))), node.input(2))};
}

Values bias_split_gelu(const Node& node, Rewriter& rewriter, const Stores& stores) {
  const Builder b(rewriter);
  Value* x = stores(b.plus(node.input(0), node.input(1)));
  Value* width = b.size(node.input(1), 0);
  Value* half = b("Div", {width, b.integer(2)});
  return {b("Mul", {b.slice(x, 2, b.integer(0), half), b("com.microsoft::Gelu", {b.slice(x, 2, half, width)})})};
}

Values gemm_fast_gelu(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  return {b("com.microsoft::FastGelu", {b("MatMul", {node.input(0), node.input(1)}), node.input(2)})};
}

Values fused_matmul(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  Values operands = node.inputs();
  for (size_t side = 0; side < 2; ++side) {
    const std::string letter = side == 0 ? "A" : "B";
    if (operands[side]->rank() < 0) return {};
    Ints order(operands[side]->rank());
    std::ranges::iota(order, 0);
    if (order.size() > 2 && node.int_or("transBatch" + letter, 0) != 0)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (order.size() > 1 && node.int_or("trans" + letter, 0) != 0) std::swap(order.back(), order[order.size() - 2]);
    if (!std::ranges::is_sorted(order)) operands[side] = b.transpose(operands[side], order);
  }
  return {b("MatMul", {b("Mul", {operands[0], b.number(operands[0], node.float_or("alpha", 1))}), operands[1]})};
}

/// The weights stay packed, and are unpacked on each run. A bias alone is only taken out, since some kernels lack it.
Values matmul_nbits(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  if (node.input(5))
    return {b.plus(b(node.kind(), {node.inputs().begin(), node.inputs().begin() + 5}, node.attributes), node.input(5))};
  const int64_t bits = node.int_or("bits", 4);
  const int64_t block = node.int_or("block_size", 0);
  const int64_t columns = node.int_or("N", 0);
  if ((bits != 4 && bits != 8) || block < 1 || columns < 1 || node.input(4)) return {};
  const auto unpacked = [&](Value* packed) {
    Value* bytes = b.cast(b.reshape(packed, {columns, -1, 1}), fp32);
    if (bits == 8 || packed->type() != ElementType::Uint8) return bytes;
    Value* high = b("Floor", {b("Div", {bytes, b.number(bytes, 16)})});
    return b.reshape(b.concat({b("Sub", {bytes, b("Mul", {high, b.number(bytes, 16)})}), high}, 2), {columns, -1, 1});
  };
  const int64_t rows = node.int_or("K", 0);
  Value* zeros = node.input(3) ? b.slice(unpacked(node.input(3)), 1, 0, (rows + block - 1) / block)
                               : rewriter.scalar(fp32, 1 << (bits - 1));
  Value* levels = b("Sub", {b.reshape(unpacked(node.input(1)), {columns, -1, block}), zeros});
  Value* weights = b("Mul", {levels, b.cast(b.reshape(node.input(2), {columns, -1, 1}), fp32)});
  weights = b.transpose(b.slice(b.reshape(weights, {columns, -1}), 1, 0, rows), {1, 0});
  return {b("MatMul", {node.input(0), b.cast(weights, node.input(0)->type())})};
}

/// FusedConv and FusedGemm.
Values layer_with_activation(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  Value* y = b(std::string(op_type_of(node.kind()).substr(5)), {node.input(0), node.input(1), node.input(2)},
               without(node.attributes, "activation"));
  y = b.plus(y, node.input(3));
  const std::string kind = node.string_or("activation", "Identity");
  const Attribute* listed = node.attribute("activation_params");
  std::vector<float> numbers = listed ? listed->floats : std::vector<float>{};
  if (!listed) numbers = {node.float_or("activation_alpha", 0), node.float_or("activation_beta", 0)};
  numbers.resize(2);
  if (kind == "Clip") return {b(kind, {y, b.number(y, numbers[0]), b.number(y, numbers[1])})};
  if (kind == "LeakyRelu") return {b(kind, {y}, {Attribute::of_float("alpha", numbers[0])})};
  if (kind == "HardSigmoid")
    return {b(kind, {y}, {Attribute::of_float("alpha", numbers[0]), Attribute::of_float("beta", numbers[1])})};
  const bool is_plain = kind == "Identity" || kind == "Relu" || kind == "Tanh" || kind == "Sigmoid";
  return is_plain ? Values{b(kind, {y})} : Values{};
}

}  // namespace

void add_layer_expansions(Expansions& expansions) {
  expansions.insert({{"com.microsoft::NhwcConv", nhwc_conv},
                     {"com.microsoft::GroupNorm", group_norm},
                     {"com.microsoft::SkipGroupNorm", group_norm},
                     {"com.microsoft::SkipLayerNormalization", skip_layer_norm},
                     {"com.microsoft::SkipSimplifiedLayerNormalization", skip_layer_norm},
                     {"com.microsoft::EmbedLayerNormalization", embed_layer_norm},
                     {"com.microsoft::BiasAdd", bias_add},
                     {"com.microsoft::BiasSplitGelu", bias_split_gelu},
                     {"com.microsoft::GemmFastGelu", gemm_fast_gelu},
                     {"com.microsoft::FusedMatMul", fused_matmul},
                     {"com.microsoft::MatMulNBits", matmul_nbits},
                     {"com.microsoft::FusedConv", layer_with_activation},
                     {"com.microsoft::FusedGemm", layer_with_activation}});
}

}  // namespace onnxsmith
