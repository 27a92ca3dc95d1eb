#include "analysis/statistics.h"

#include <set>
#include <utility>

namespace onnxsmith {
namespace {

std::optional<Dim> einsum_products(const Node& node) {
  const std::string equation = node.string_or("equation", "");
  if (node.inputs().size() != 2 || equation.contains('.')) return std::nullopt;
  std::map<char, Dim> extents;
  size_t operand = 0;
  size_t axis = 0;
  for (const char letter : equation.substr(0, equation.find('-'))) {
    if (letter == ' ') continue;
    if (letter == ',') {
      ++operand;
      axis = 0;
    } else if (node.input(operand) && std::cmp_less(axis, node.input(operand)->rank())) {
      extents.emplace(letter, (*node.input(operand)->facts.shape)[axis++]);
    } else {
      return std::nullopt;
    }
  }
  Dim products = 1;
  for (const auto& [letter, extent] : extents) products = products * extent;
  return products;
}

/// For ONNX Runtime's fused attention, taking keys to be as wide as values.
std::optional<Dim> fused_attention_products(const Node& node) {
  const auto size = [](const Value* value, int64_t axis) {
    return value && value->rank() > axis ? std::optional((*value->facts.shape)[axis]) : std::nullopt;
  };
  const bool projects = node.is("com.microsoft::Attention");
  const Value* keys = node.input(1) && !projects ? node.input(1) : node.input(0);
  const Value* past = node.input(projects ? 4 : (node.is("com.microsoft::GroupQueryAttention") ? 3 : 6));
  const auto fresh = size(keys, keys && keys->rank() == 4 ? 2 : 1);
  const auto cached = past ? size(past, projects ? 3 : 2) : Dim(0);
  const auto projected = projects ? size(node.input(1), 1) : Dim(0);
  if (!fresh || !cached || !projected || !size(node.input(0), 0) || !size(node.output(), 0)) return std::nullopt;
  return product(*node.input(0)->facts.shape) * *projected +
         product(*node.output()->facts.shape) * 2 * (*fresh + *cached);
}

/// 0 for operators that are not counted, and empty when the sizes are not known.
std::optional<Dim> products_of(const Node& node) {
  static const std::set<std::string_view> matrix{
      "MatMul", "MatMulInteger", "QLinearMatMul", "MatMulNBits",          "FusedMatMul",
      "Gemm",   "FusedGemm",     "QGemm",         "MatMulIntegerToFloat", "DynamicQuantizeMatMul"};
  static const std::set<std::string_view> convolution{"Conv",          "ConvInteger", "QLinearConv",
                                                      "ConvTranspose", "NhwcConv",    "FusedConv"};
  const std::string_view op = op_type_of(node.kind());
  if (node.is("Einsum")) return einsum_products(node);
  if (node.is_any(
          {"com.microsoft::Attention", "com.microsoft::MultiHeadAttention", "com.microsoft::GroupQueryAttention"}))
    return fused_attention_products(node);
  if (!matrix.contains(op) && !convolution.contains(op) && !node.is("Attention")) return 0;
  const auto shape = [](const Value* value) { return value && value->rank() >= 1 ? &*value->facts.shape : nullptr; };
  const Dims* input = shape(node.input(0));
  const Dims* second = shape(node.input(op == "QLinearConv" ? 3 : 1));
  const Dims* output = shape(node.output());
  if (!input || !output) return std::nullopt;
  if (matrix.contains(op)) return product(*output) * (node.int_or("transA", 0) != 0 ? input->front() : input->back());
  if (!second || second->size() < 2) return std::nullopt;
  if (node.is("Attention")) return (product(*input) + product(*output)) * (*second)[second->size() - 2];
  return product(op == "ConvTranspose" ? *input : *output) * product(std::span(*second).subspan(1));
}

}  // namespace

Statistics take_statistics(const Model& model) {
  Statistics result{.opset = model.opset()};
  for_each_node(model, [&](const Node& node) {
    if (node.is("Constant")) return;
    ++result.nodes;
    ++result.operators[node.kind()];
  });
  for_each_tensor(model, [&](const Tensor& tensor) {
    result.parameters += tensor.count();
    result.weight_bytes += tensor.byte_size();
    result.weight_bytes_by_type[std::string(name_of(tensor.type()))] += tensor.byte_size();
  });
  return result;
}

Flops count_flops(const Node& node) {
  Flops flops;
  for (const Graph* subgraph : node.subgraphs()) {
    const Flops inner = count_flops(*subgraph);
    flops = {max(flops.total, inner.total), flops.uncounted_nodes + inner.uncounted_nodes};
  }
  const auto products = products_of(node);
  if (!products || !products->depends_only_on_inputs()) return {0, flops.uncounted_nodes + 1};
  return {flops.total + *products * 2, flops.uncounted_nodes};
}

Flops count_flops(const Graph& graph) {
  Flops flops;
  for (const Node& node : graph) {
    const Flops own = count_flops(node);
    const Dim sum = flops.total + own.total;
    const bool is_known = sum.depends_only_on_inputs();
    flops = {is_known ? sum : flops.total, flops.uncounted_nodes + own.uncounted_nodes + (is_known ? 0 : 1)};
  }
  return flops;
}

}  // namespace onnxsmith
