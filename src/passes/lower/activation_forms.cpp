#include <cmath>
#include <numbers>

#include "analysis/views.h"
#include "passes/lower/forms.h"
#include "rewrite/projection.h"

namespace onnxsmith {
namespace {

bool is_tanh_form(const Node& gelu) { return gelu.string_or("approximate", "none") == "tanh"; }

/// In an order that the target fuses again by itself.
Value* expand_gelu(const Node& gelu, Rewriter& rewriter, const Target& target) {
  Value* x = gelu.input(0);
  const auto with = [&](const char* kind, Value* value, double number) {
    return rewriter.emit(kind, {value, rewriter.scalar(x->type(), number)});
  };
  Value* gate = nullptr;
  if (is_tanh_form(gelu)) {
    Value* inner = rewriter.emit("Add", {x, with("Mul", with("Pow", x, 3), 0.044715)});
    gate = rewriter.emit("Tanh", {with("Mul", inner, std::sqrt(2 / std::numbers::pi))});
  } else {
    gate = rewriter.emit("Erf", {with("Div", x, std::numbers::sqrt2)});
  }
  Value* shifted = with("Add", gate, 1);
  if (target.chip) return with("Mul", rewriter.emit("Mul", {x, shifted}), 0.5);
  return rewriter.emit("Mul", {with("Mul", x, 0.5), shifted});
}

}  // namespace

bool lower_to_bias_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering) {
  const char* kind = is_tanh_form(gelu) ? "com.microsoft::FastGelu" : "com.microsoft::BiasGelu";
  const auto biased = as_biased(gelu.input(0));
  return biased && lowering.target.runs(kind, gelu.input(0)->type(), rewriter.opset()) &&
         rewriter.replace(gelu.output(), rewriter.emit(kind, {biased->x, biased->bias}));
}

bool lower_to_split_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering) {
  constexpr const char* kind = "com.microsoft::BiasSplitGelu";
  Node* product = sole_reader(gelu.output(), "Mul");
  Value* right = gelu.input(0);
  if (!product || is_tanh_form(gelu) || right->rank() != 3 ||
      !lowering.target.runs(kind, right->type(), rewriter.opset()))
    return false;
  Value* left = other_operand(*product, gelu.output());
  const Node* cut = right->producer();
  if (!cut || !(cut->is("Slice") || cut->is("Split")) || !same_shape(left, right)) return false;
  Value* whole = cut->input(0);
  const auto biased = as_shared_biased(whole);
  const Dim half = right->facts.shape->back();
  if (!biased || whole->facts.shape->back() != half * 2 || !feeds_only(whole, {&gelu, product})) return false;
  const View all = View::contiguous(*whole->facts.shape);
  const auto is_part = [&](const Value* part, Dim start) {
    return part->producer() && part->producer()->input(0) == whole &&
           view_through(*part, all, rewriter.relations()) == all.sliced(2, start, half);
  };
  if (!is_part(left, 0) || !is_part(right, half)) return false;
  rewriter.move_to(*product);
  const Node& fused = rewriter.emit_node(kind, {biased->x, biased->bias});
  return lowering.target.accepts(fused) && rewriter.replace(product->output(), fused.output());
}

bool lower_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering) {
  Value* x = gelu.input(0);
  if (lowering.target.runs("Gelu", x->type(), rewriter.opset()))
    return rewriter.replace(gelu.output(), rewriter.emit("Gelu", {x}, gelu.attributes));
  const char* kind = is_tanh_form(gelu) ? "com.microsoft::FastGelu" : "com.microsoft::Gelu";
  const bool is_fused =
      lowering.target.runs(kind, x->type(), rewriter.opset()) && (x->rank() >= 1 || !is_tanh_form(gelu));
  return rewriter.replace(gelu.output(),
                          is_fused ? rewriter.emit(kind, {x}) : expand_gelu(gelu, rewriter, lowering.target));
}

bool lower_swish(Node& swish, Rewriter& rewriter, const Lowering& lowering) {
  Value* x = swish.input(0);
  for (const char* kind : {"Swish", "com.microsoft::QuickGelu"}) {
    if (lowering.target.runs(kind, x->type(), rewriter.opset()))
      return rewriter.replace(swish.output(), rewriter.emit(kind, {x}, swish.attributes));
  }
  const float alpha = swish.float_or("alpha", 1);
  Value* argument = alpha == 1 ? x : rewriter.emit("Mul", {x, rewriter.scalar(x->type(), alpha)});
  return rewriter.replace(swish.output(), rewriter.emit("Mul", {x, rewriter.emit("Sigmoid", {argument})}));
}

}  // namespace onnxsmith
