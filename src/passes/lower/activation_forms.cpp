#include <cmath>
#include <numbers>

#include "passes/lower/forms.h"

namespace onnxsmith {
namespace {

bool is_tanh_form(const Node& gelu) { return gelu.string_or("approximate", "none") == "tanh"; }

/// In the order that PyTorch exports, which runtimes fuse again by themselves.
Value* expand_gelu(const Node& gelu, Rewriter& rewriter) {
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
  return rewriter.emit("Mul", {with("Mul", x, 0.5), shifted});
}

}  // namespace

bool lower_to_bias_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering) {
  const char* kind = is_tanh_form(gelu) ? "com.microsoft::FastGelu" : "com.microsoft::BiasGelu";
  const auto biased = as_biased(gelu.input(0));
  return biased && lowering.target.runs(kind, gelu.input(0)->type(), rewriter.opset()) &&
         rewriter.replace(gelu.output(), rewriter.emit(kind, {biased->x, biased->bias}));
}

bool lower_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering) {
  Value* x = gelu.input(0);
  if (lowering.target.runs("Gelu", x->type(), rewriter.opset()))
    return rewriter.replace(gelu.output(), rewriter.emit("Gelu", {x}, gelu.attributes));
  const char* kind = is_tanh_form(gelu) ? "com.microsoft::FastGelu" : "com.microsoft::Gelu";
  const bool is_fused =
      lowering.target.runs(kind, x->type(), rewriter.opset()) && (x->rank() >= 1 || !is_tanh_form(gelu));
  return rewriter.replace(gelu.output(), is_fused ? rewriter.emit(kind, {x}) : expand_gelu(gelu, rewriter));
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
