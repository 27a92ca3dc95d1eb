#include "passes/expand/experts.h"

#include <numeric>

#include "base/text.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// Each token is copied once for each of its experts, and the copies are sorted by expert. Every expert then multiplies
/// its own stretch of rows, which for a single token is mostly empty.
class MixtureEmitter {
 public:
  MixtureEmitter(Rewriter& rewriter, const Mixture& mixture) : rewriter_(rewriter), b_(rewriter), mixture_(mixture) {}

  Value* emit(Value* tokens, Value* scores) {
    const int64_t chosen = mixture_.chosen;
    // TopK takes no bf16.
    if (scores->type() == ElementType::Bfloat16) scores = b_.cast(scores, ElementType::Float);
    const Node& best = rewriter_.emit_node("TopK", {scores, b_.ints({chosen})}, {}, 2);
    Value* weights = b_.cast(b_("Softmax", {best.output(0)}), tokens->type());
    Value* order = sort(b_.reshape(best.output(1), {-1}));
    Value* rows = b_("Gather", {tokens, b_("Div", {order, b_.integer(chosen)})});
    rows = products(gated(products(rows, true)), false);
    Value* places = b_("ScatterElements", {order, order, b_.range(b_.size(order, 0))});
    return b_("MatMul", {b_.unsqueeze(weights, {1}), b_("Gather", {rows, b_.reshape(places, {-1, chosen})})});
  }

 private:
  /// Returns where each of the sorted choices was.
  Value* sort(Value* choices) {
    const Node& sorted =
        rewriter_.emit_node("TopK", {choices, b_("Shape", {choices})}, {Attribute::of_int("largest", 0)}, 2);
    owners_ = sorted.output(0);
    Ints all(mixture_.count);
    std::iota(all.begin(), all.end(), 0);
    Value* is_own = b_("Equal", {b_.unsqueeze(b_.ints(all), {1}), choices});
    lengths_ = b_("ReduceSum", {b_.cast(is_own, ElementType::Int64), b_.ints({1})}, {Attribute::of_int("keepdims", 0)});
    return sorted.output(1);
  }

  Value* products(Value* rows, bool widens) {
    Values parts = rewriter_.emit_node("Split", {rows, lengths_}, {}, mixture_.count).outputs();
    for (int64_t i = 0; i < mixture_.count; ++i) parts[i] = mixture_.product(parts[i], i, widens);
    Value* biases = widens ? mixture_.widening_biases : mixture_.narrowing_biases;
    Value* all = b_.concat(parts, 0);
    return biases ? b_("Add", {all, b_("Gather", {biases, owners_})}) : all;
  }

  Value* gated(Value* pairs) {
    const float limit = mixture_.limit;
    Value* gates = b_.slice(pairs, 1, 0, INT64_MAX, 2);
    Value* values = b_.slice(pairs, 1, 1, INT64_MAX, 2);
    if (limit != 0) {
      gates = b_("Clip", {gates, nullptr, b_.number(pairs, limit)});
      values = b_("Clip", {values, b_.number(pairs, -limit), b_.number(pairs, limit)});
    }
    if (mixture_.shift != 0) values = b_("Add", {values, b_.number(pairs, mixture_.shift)});
    return b_("Mul", {mixture_.activation(gates), values});
  }

  Rewriter& rewriter_;
  Builder b_;
  const Mixture& mixture_;
  /// The expert of each sorted row, and the number of rows of each expert.
  Value* owners_ = nullptr;
  Value* lengths_ = nullptr;
};

Value* emit_expert_product(const Node& node, const Builder& b, Value* rows, int64_t expert, bool widens) {
  const bool is_quantized = node.is(quantized_experts_kind);
  const size_t first = widens ? 2 : (is_quantized ? 5 : 4);
  const auto part = [&](size_t input, const Ints& dims) {
    const Value& stack = *node.input(input);
    return node.graph().add_constant(sliced(*stack.constant(), 0, expert, 1).reshaped(dims),
                                     expert_part_name(stack.name, expert));
  };
  const Ints& dims = node.input(first)->constant()->dims();
  if (!is_quantized) return b("Gemm", {rows, part(first, {dims[1], dims[2]})}, {Attribute::of_int("transB", 1)});
  const int64_t bits = node.int_or("expert_weight_bits", 4);
  const int64_t block = node.int_or("block_size", 0);
  const int64_t inputs = dims[2] * 8 / bits;
  return b(
      "com.microsoft::MatMulNBits",
      {rows, part(first, {dims[1], inputs / block, block * bits / 8}), part(first + 1, {dims[1], inputs / block})},
      {Attribute::of_int("K", inputs), Attribute::of_int("N", dims[1]), Attribute::of_int("bits", bits),
       Attribute::of_int("block_size", block), Attribute::of_int("accuracy_level", node.int_or("accuracy_level", 0))});
}

bool unpack(Node& node, Rewriter& rewriter) {
  if (!is_packed_mixture(node) || rewriter.opset() < 13) return false;
  const Builder b(rewriter);
  const bool is_quantized = node.is(quantized_experts_kind);
  const Mixture mixture{.count = node.input(2)->constant()->dims()[0],
                        .chosen = node.int_or("k", 1),
                        .limit = node.float_or("swiglu_limit", 0),
                        .shift = node.float_or("activation_beta", 0),
                        .activation =
                            [&](Value* gates) {
                              Value* steep = b("Mul", {gates, b.number(gates, node.float_or("activation_alpha", 1))});
                              return b("Mul", {gates, b("Sigmoid", {steep})});
                            },
                        .product = [&](Value* rows, int64_t expert,
                                       bool widens) { return emit_expert_product(node, b, rows, expert, widens); },
                        .widening_biases = node.input(is_quantized ? 4 : 3),
                        .narrowing_biases = node.input(is_quantized ? 7 : 5)};
  Value* mixed = emit_mixture(rewriter, mixture, node.input(0), node.input(1));
  return rewriter.replace(node.output(), b("Reshape", {mixed, b("Shape", {node.input(0)})}));
}

}  // namespace

Value* emit_mixture(Rewriter& rewriter, const Mixture& mixture, Value* tokens, Value* scores) {
  return MixtureEmitter(rewriter, mixture).emit(tokens, scores);
}

bool is_packed_mixture(const Node& node) {
  const bool is_quantized = node.is(quantized_experts_kind);
  if (!is_quantized && !node.is(experts_kind)) return false;
  for (const size_t input : is_quantized ? std::vector<size_t>{2, 3, 5, 6} : std::vector<size_t>{2, 4}) {
    if (!node.input(input) || !node.input(input)->constant() || node.input(input)->rank() != 3) return false;
  }
  const int64_t bits = node.int_or("expert_weight_bits", 4);
  const bool has_plain_blocks = node.int_or("block_size", 0) >= 16 && (bits == 4 || bits == 8) &&
                                node.string_or("quant_type", "int") == "int" &&
                                node.int_or("weights_prepacked", 0) == 0;
  return node.inputs().size() <= (is_quantized ? 8U : 6U) && node.input(0)->rank() == 2 &&
         (!is_quantized || has_plain_blocks) && node.string_or("activation_type", "") == "swiglu" &&
         node.int_or("swiglu_fusion", 0) == 1 && node.int_or("normalize_routing_weights", 0) == 1 &&
         node.int_or("use_sparse_mixer", 0) == 0;
}

void unpack_mixtures(Rewriter& rewriter) {
  apply_rules(rewriter, {{"emulate", {experts_kind, quantized_experts_kind}, Exactness::Rounding, unpack}});
}

std::string expert_part_name(const std::string& stack, int64_t expert) { return text("{}/{}", stack, expert); }

}  // namespace onnxsmith
