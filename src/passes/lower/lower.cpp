#include <algorithm>
#include <map>

#include "ops/private_ops.h"
#include "passes/lower/forms.h"
#include "passes/lower/projections.h"

namespace onnxsmith {

std::optional<Biased> as_biased(const Value* sum) {
  const Node* add = sole_producer(sum, "Add");
  if (!add || sum->uses().size() != 1 || sum->rank() < 1) return std::nullopt;
  for (Value* bias : add->inputs()) {
    Value* x = other_operand(*add, bias);
    if (bias->initializer && bias->facts.shape == Dims{sum->facts.shape->back()} && same_shape(x, sum))
      return Biased{x, bias};
  }
  return std::nullopt;
}

std::optional<int64_t> opset_for_fused(const Target& target, std::string_view private_kind, ElementType type) {
  static const std::map<std::string_view, std::vector<std::string_view>> forms{
      {op::layer_norm, {"LayerNormalization"}},
      {op::rms_norm, {"RMSNormalization", "SimplifiedLayerNormalization"}},
      {op::gelu, {"Gelu", "com.microsoft::Gelu"}},
      {op::rotary, {"RotaryEmbedding", "com.microsoft::RotaryEmbedding"}},
      {op::attention, {"Attention", "com.microsoft::MultiHeadAttention"}},
      {op::swish, {"Swish", "com.microsoft::QuickGelu"}},
  };
  std::optional<int64_t> lowest;
  for (const std::string_view form : forms.at(private_kind)) {
    if (const Kernel* kernel = target.kernel(form, type)) lowest = std::min(lowest.value_or(INT64_MAX), kernel->opset);
  }
  return lowest;
}

Rules preparation_rules(bool approximates_gelu) {
  Rules rules{{"merge-projections", {op::attention}, Exactness::Rounding, merge_projections}};
  const auto approximate = [](Node& gelu, Rewriter& rewriter) {
    return gelu.string_or("approximate", "none") == "none" &&
           rewriter.replace(gelu.output(),
                            rewriter.emit(op::gelu, gelu.inputs(), {Attribute::of_string("approximate", "tanh")}));
  };
  if (approximates_gelu) rules.push_back({"approximate-gelu", {op::gelu}, Exactness::Lossy, approximate});
  return rules;
}

Rules lowering_rules(const Lowering& lowering) {
  const auto rule = [&](const char* name, std::vector<std::string> roots, auto lower) {
    return Rule{name, std::move(roots), Exactness::Rounding,
                [&lowering, lower](Node& node, Rewriter& rewriter) { return lower(node, rewriter, lowering); }};
  };
  return {
      rule("fuse-embedding", {op::layer_norm}, lower_to_embedding),
      rule("fuse-skip-norm", {op::layer_norm, op::rms_norm}, lower_to_skip_norm),
      rule(lowering_rule, {op::layer_norm, op::rms_norm}, lower_norm),
      rule("fuse-bias-gelu", {op::gelu}, lower_to_bias_gelu),
      rule(lowering_rule, {op::gelu}, lower_gelu),
      rule(lowering_rule, {op::swish}, lower_swish),
      rule(lowering_rule, {op::rotary}, lower_rotary),
      rule(lowering_rule, {op::attention}, lower_attention),
  };
}

}  // namespace onnxsmith
