#include "passes/device/device.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

/// Unknown where the sizes are.
Dim terms_of(const Node& node) {
  const Value& weights = *node.input(1);
  if (weights.rank() < 1) return Dim::unknown_size();
  const Dims& shape = *weights.facts.shape;
  if (node.is("Conv")) return product(std::span(shape).subspan(1));
  if (node.is("ConvTranspose")) return shape[0] * product(std::span(shape).subspan(2));
  return shape[shape.size() < 2 ? 0 : shape.size() - (node.int_or("transB", 0) != 0 ? 1 : 2)];
}

/// In fp16 a sum of 512 terms is off by 0.3%. Attention's weights are all positive, so their errors add up sooner.
bool sums_too_long(const Node& node, bool is_sensitive) {
  if (!node.is_any({"Conv", "ConvTranspose", "Gemm", "MatMul"}) || node.output()->type() != ElementType::Float16)
    return false;
  return terms_of(node).highest() > (node.input(1)->constant() && !is_sensitive ? 512 : 128);
}

}  // namespace

void sum_in_fp32(Rewriter& rewriter, bool is_sensitive) {
  // Products that read one value share its Cast.
  std::unordered_map<const Value*, Value*> widened;
  edit_main_graph(rewriter, fp32_sums_rule, [&](Node& node) {
    if (!sums_too_long(node, is_sensitive)) return false;
    Values inputs = node.inputs();
    for (Value*& input : inputs) {
      if (input && !widened.contains(input)) widened[input] = emit_cast(rewriter, input, ElementType::Float);
      if (input) input = widened.at(input);
    }
    Node& wide = rewriter.emit_node(node.kind(), inputs, node.attributes);
    wide.name = node.name;
    return rewriter.replace(node.output(), emit_cast(rewriter, wide.output(), ElementType::Float16));
  });
}

}  // namespace onnxsmith
