// Expansions of ONNX Runtime's integer operators.

#include <algorithm>

#include "passes/expand/expansions.h"

namespace onnxsmith {
namespace {

/// A scale for each row comes before the bias in the contract, but after it in the CPU's kernel.
Values scaled_product(const Builder& b, const Values& operands, Value* a_scale, Value* b_scale, Value* bias) {
  if (!operands[0] || !operands[1] || !a_scale || !b_scale || (bias && a_scale->rank() > 1)) return {};
  Value* product = b.cast(b("MatMulInteger", operands), b_scale->type());
  return {b.plus(b("Mul", {product, b("Mul", {a_scale, b_scale})}), bias)};
}

Values product_to_float(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  return scaled_product(Builder(rewriter), {node.input(0), node.input(1), node.input(4), node.input(5)}, node.input(2),
                        node.input(3), node.input(6));
}

Values dynamic_product(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  if (!node.input(0)) return {};
  const Node& x = rewriter.emit_node("DynamicQuantizeLinear", {node.input(0)}, {}, 3);
  return scaled_product(Builder(rewriter), {x.output(0), node.input(1), x.output(2), node.input(3)}, x.output(1),
                        node.input(2), node.input(4));
}

/// The float operator between DequantizeLinear and QuantizeLinear.
Values in_qdq_form(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  const std::string kind(op_type_of(node.kind()).substr(std::string_view("QLinear").size()));
  const bool joins = kind == "Concat";
  const size_t count = joins ? node.inputs().size() / 3 : (kind == "Add" || kind == "Mul" ? 2 : 1);
  const size_t result = joins ? 0 : 3 * count;
  if (node.int_or("channels_last", 0) != 0 || !node.input(result) || !node.input(result + 1)) return {};
  Values inputs;
  for (size_t first = joins ? 2 : 0; inputs.size() < count; first += 3) {
    if (!node.input(first) || !node.input(first + 1)) return {};
    inputs.push_back(b("DequantizeLinear", {node.input(first), node.input(first + 1), node.input(first + 2)}));
  }
  Attributes attributes = node.attributes;
  std::erase_if(attributes, [](const Attribute& each) { return each.name == "channels_last"; });
  return {b("QuantizeLinear", {b(kind, inputs, attributes), node.input(result), node.input(result + 1)})};
}

Values integer_gemm(const Node& node, Rewriter& rewriter, const Stores& /*stores*/) {
  const Builder b(rewriter);
  if (node.inputs().size() < 6 || std::ranges::contains(std::span(node.inputs()).first(6), nullptr)) return {};
  const auto oriented = [&](size_t i, const char* flag) {
    return node.int_or(flag, 0) != 0 ? b.transpose(node.input(i), {1, 0}) : node.input(i);
  };
  Value* sums = b("MatMulInteger", {oriented(0, "transA"), oriented(3, "transB"), node.input(2), node.input(5)});
  Value* scales =
      b("Mul", {b("Mul", {node.input(1), b.number(node.input(1), node.float_or("alpha", 1))}), node.input(4)});
  Value* y = b("Mul", {b.cast(b.plus(sums, node.input(6)), ElementType::Float), scales});
  return {node.input(7) ? b("QuantizeLinear", {y, node.input(7), node.input(8)}) : y};
}

}  // namespace

void add_integer_expansions(Expansions& expansions) {
  expansions.insert({{"com.microsoft::MatMulIntegerToFloat", product_to_float},
                     {"com.microsoft::DynamicQuantizeMatMul", dynamic_product},
                     {"com.microsoft::QGemm", integer_gemm}});
  for (const char* kind : {"com.microsoft::QLinearAdd", "com.microsoft::QLinearMul", "com.microsoft::QLinearConcat",
                           "com.microsoft::QLinearSigmoid", "com.microsoft::QLinearLeakyRelu",
                           "com.microsoft::QLinearAveragePool", "com.microsoft::QLinearGlobalAveragePool"})
    expansions.insert({kind, in_qdq_form});
}

}  // namespace onnxsmith
