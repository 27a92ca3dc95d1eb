#include "passes/lower/standard_norms.h"

#include <numeric>

#include "rewrite/match.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;

bool is_nonstandard_norm(const Node& node, int64_t opset) {
  constexpr int64_t first_with_layer_norm = 17;
  return node.is("SimplifiedLayerNormalization") || (node.is("LayerNormalization") && opset < first_with_layer_norm);
}

bool spell_out(Node& norm, Rewriter& rewriter, const Target& target) {
  Value* x = norm.input(0);
  const bool is_centered = norm.is("LayerNormalization");
  const int64_t axis = norm.int_or("axis", -1);
  const float epsilon = norm.float_or("epsilon", 1e-5F);
  if (axis >= 0 || norm.has_used_extra_outputs() || !has_float_kernels(x->type())) return false;
  if (!is_centered && target.runs("RMSNormalization", x->type(), rewriter.opset()))
    return rewriter.replace(norm.output(), rewriter.emit("RMSNormalization", norm.inputs(), norm.attributes));
  // Counted from the end, since the runtime may not know the rank.
  Ints axes(-axis);
  std::ranges::iota(axes, axis);
  const bool narrows_first = rewriter.opset() <= target.last_opset_to_fuse_norm_across_cast;
  const ElementType type = narrows_first ? x->type() : fp32;
  const auto parameter = [&](Value* value) {
    return value->constant() && value->type() != type ? rewriter.constant(converted(*value->constant(), type))
                                                      : emit_cast(rewriter, value, type);
  };
  Value* y = emit_cast(rewriter, emit_unit_norm(rewriter, x, axes, is_centered, epsilon), type);
  y = rewriter.emit("Mul", {y, parameter(norm.input(1))});
  if (norm.input(2)) y = rewriter.emit("Add", {y, parameter(norm.input(2))});
  return rewriter.replace(norm.output(), emit_cast(rewriter, y, norm.output()->type()));
}

}  // namespace

Value* emit_unit_norm(Rewriter& rewriter, Value* x, const Ints& axes, bool is_centered, float epsilon) {
  constexpr int64_t axes_as_input = 18;
  const auto mean = [&](Value* value) { return emit_with_axes(rewriter, "ReduceMean", value, axes, axes_as_input); };
  x = emit_cast(rewriter, x, fp32);
  if (is_centered) x = rewriter.emit("Sub", {x, mean(x)});
  Value* square = mean(rewriter.emit("Pow", {x, rewriter.scalar(fp32, 2)}));
  Value* padded = rewriter.emit("Add", {square, rewriter.scalar(fp32, epsilon)});
  return rewriter.emit("Div", {x, rewriter.emit("Sqrt", {padded})});
}

bool has_nonstandard_norms(const Model& model) {
  bool found = false;
  for_each_node(model, [&](const Node& node) { found = found || is_nonstandard_norm(node, model.opset()); });
  return found;
}

void spell_out_nonstandard_norms(Rewriter& rewriter, const Target& target) {
  if (!has_nonstandard_norms(rewriter.model())) return;
  edit_each_node(rewriter, standard_norms_rule, Exactness::Rounding, [&](Node& node) {
    return is_nonstandard_norm(node, rewriter.opset()) && spell_out(node, rewriter, target);
  });
}

}  // namespace onnxsmith
