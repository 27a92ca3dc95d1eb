#include "passes/raise/dynamic_quantization.h"

#include <algorithm>

#include "ops/traits.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

/// Cast(MatMulInteger(a, b)) * (a's scale * b's scale), where a comes from a DynamicQuantizeLinear.
struct ScaledProduct {
  Node* product;
  Node* quantizer;
  Value* other_scale;
};

Node* quantizer_of(const Node& product, size_t side) {
  Node* quantizer = product.input(side)->made_by("DynamicQuantizeLinear");
  return quantizer && product.input(side) == quantizer->output(0) && product.input(side + 2) == quantizer->output(2)
             ? quantizer
             : nullptr;
}

std::optional<ScaledProduct> as_scaled_product(const Node& mul) {
  for (const size_t side : {0, 1}) {
    const Node* cast = sole_producer(mul.input(side), "Cast");
    Node* product =
        cast && mul.output()->type() == ElementType::Float ? sole_producer(cast->input(0), "MatMulInteger") : nullptr;
    Node* quantizer = product ? quantizer_of(*product, 0) : nullptr;
    const Node* scales = mul.input(1 - side)->made_by("Mul");
    if (quantizer && scales && std::ranges::contains(scales->inputs(), quantizer->output(1)))
      return ScaledProduct{product, quantizer, other_operand(*scales, quantizer->output(1))};
  }
  return std::nullopt;
}

/// Whether a Softmax is a few cheap steps away.
bool is_near_softmax(const Value* value, bool forward, int steps = 6) {
  const auto leads_there = [&](const Node* node) {
    if (!node || node->is("Softmax")) return node != nullptr;
    const Value* next = forward ? node->output() : node->input(0);
    return steps > 0 && next && (is_elementwise(*node) || only_moves_data(*node)) &&
           is_near_softmax(next, forward, steps - 1);
  };
  return forward ? std::ranges::any_of(value->uses(), leads_there, &Use::node) : leads_there(value->producer());
}

bool compute_in_float(Node& mul, Rewriter& rewriter) {
  const auto scaled = as_scaled_product(mul);
  const Node* second = scaled ? quantizer_of(*scaled->product, 1) : nullptr;
  if (!second || scaled->other_scale != second->output(1)) return false;
  Value* first = scaled->quantizer->input(0);
  return (is_near_softmax(mul.output(), true) || is_near_softmax(first, false)) &&
         rewriter.replace(mul.output(), rewriter.emit("MatMul", {first, second->input(0)}));
}

bool join_product(Node& mul, Rewriter& rewriter) {
  const auto scaled = as_scaled_product(mul);
  const Tensor* weights = scaled ? scaled->product->input(1)->constant() : nullptr;
  if (!weights || weights->rank() != 2) return false;
  const auto is_by_column = [&](const Value* x) {
    return x->constant() && x->constant()->dims() == Ints{weights->dims()[1]};
  };
  const auto is_supported = [&](const Value* x) { return is_by_column(x) || (x->constant() && x->rank() == 0); };
  Value* zero = scaled->product->input(3);
  if (!is_supported(scaled->other_scale) || (zero && !is_supported(zero))) return false;
  Node* add = sole_reader(mul.output(), "Add");
  Value* bias = add && is_by_column(other_operand(*add, mul.output())) ? other_operand(*add, mul.output()) : nullptr;
  const Node& quantizer = *scaled->quantizer;
  const bool is_shared = quantizer.output()->uses().size() > 1;
  Value* levels = scaled->product->input(1);
  Value* joined = is_shared ? rewriter.emit("com.microsoft::MatMulIntegerToFloat",
                                            {quantizer.output(0), levels, quantizer.output(1), scaled->other_scale,
                                             quantizer.output(2), zero, bias})
                            : rewriter.emit("com.microsoft::DynamicQuantizeMatMul",
                                            {quantizer.input(0), levels, scaled->other_scale, zero, bias});
  joined->producer()->name = scaled->product->name;
  return rewriter.replace(bias ? add->output() : mul.output(), joined);
}

}  // namespace

Rule float_attention_rule() { return {"unquantize-attention", {"Mul"}, Exactness::Lossy, compute_in_float}; }

Rule integer_product_rule(const Target& target) {
  const bool has_kernel = target.kernel("com.microsoft::MatMulIntegerToFloat") != nullptr;
  return {"fuse-integer-product", {"Mul"}, Exactness::Rounding, [has_kernel](Node& mul, Rewriter& rewriter) {
            return has_kernel && join_product(mul, rewriter);
          }};
}

}  // namespace onnxsmith
