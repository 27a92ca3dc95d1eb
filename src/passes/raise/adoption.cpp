#include "ops/private_ops.h"
#include "passes/expand/expand.h"
#include "passes/raise/norm_operands.h"
#include "passes/raise/raise.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// Null when the private norm cannot take the gain or the bias.
Value* emit_adopted_norm(Rewriter& rewriter, const char* kind, Values inputs, int64_t axis, float epsilon) {
  for (Value*& parameter : std::span(inputs).subspan(1)) {
    if (parameter == nullptr) continue;
    parameter = emit_norm_parameter(rewriter, parameter, inputs[0], axis);
    if (parameter == nullptr) return nullptr;
  }
  return emit_norm(rewriter, kind, std::move(inputs), axis, epsilon);
}

bool adopt_norm(Node& node, Rewriter& rewriter) {
  const int64_t rank = node.input(0)->rank();
  const auto axis = normalize_axis(node.int_or("axis", -1), rank);
  if (!axis || node.has_used_extra_outputs() || node.int_or("stash_type", 1) != 1) return false;
  const bool is_centered = node.is("LayerNormalization");
  const Values inputs{node.input(0), node.input(1), is_centered ? node.input(2) : nullptr};
  Value* norm = emit_adopted_norm(rewriter, is_centered ? op::layer_norm : op::rms_norm, inputs, *axis - rank,
                                  node.float_or("epsilon", 1e-5F));
  return norm && rewriter.replace(node.output(), norm);
}

bool adopt_gelu(Node& node, Rewriter& rewriter) {
  const std::string form = node.string_or("approximate", node.is("com.microsoft::FastGelu") ? "tanh" : "none");
  if (!has_float_kernels(node.input(0)->type()) || (form != "none" && form != "tanh")) return false;
  Value* x = node.input(1) ? rewriter.emit("Add", {node.input(0), node.input(1)}) : node.input(0);
  return rewriter.replace(node.output(), rewriter.emit(op::gelu, {x}, {Attribute::of_string("approximate", form)}));
}

bool adopt_swish(Node& node, Rewriter& rewriter) {
  const float alpha = node.float_or("alpha", node.is("Swish") ? 1 : 1.702F);
  return has_float_kernels(node.input(0)->type()) &&
         rewriter.replace(node.output(),
                          rewriter.emit(op::swish, {node.input(0)}, {Attribute::of_float("alpha", alpha)}));
}

}  // namespace

Rules adoption_rules() {
  const auto rule = [](std::vector<std::string> roots, auto apply) {
    return Rule{"adopt-fused-operators", std::move(roots), Exactness::Rounding, std::move(apply)};
  };
  return {
      rule({"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}, adopt_norm),
      rule({"com.microsoft::SkipLayerNormalization", "com.microsoft::SkipSimplifiedLayerNormalization"},
           expansion_rule([](const Node& node) { return normalized_sizes(node.input(0), -1).has_value(); }).apply),
      rule({"Gelu", "com.microsoft::Gelu", "com.microsoft::BiasGelu", "com.microsoft::FastGelu"}, adopt_gelu),
      rule({"Swish", "com.microsoft::QuickGelu"}, adopt_swish),
  };
}

}  // namespace onnxsmith
