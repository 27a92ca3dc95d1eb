#include <algorithm>
#include <map>

#include "ops/private_ops.h"
#include "passes/lower/forms.h"
#include "passes/lower/projections.h"

namespace onnxsmith {
namespace {

using Form = bool (*)(Node&, Rewriter&, const Lowering&);

Rule rule_for(const Lowering& lowering, const char* name, std::vector<std::string> roots, Form lower) {
  return {name, std::move(roots), Exactness::Rounding,
          [&lowering, lower](Node& node, Rewriter& rewriter) { return lower(node, rewriter, lowering); }};
}

}  // namespace

std::optional<Biased> as_biased(const Value* sum) {
  const Node* add = sole_producer(sum, "Add");
  return add && sum->uses().size() == 1 ? as_shared_biased(sum) : std::nullopt;
}

std::optional<Biased> as_shared_biased(const Value* sum) {
  const Node* add = sum->made_by("Add");
  if (!add || sum->rank() < 1) return std::nullopt;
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
      {op::decoder_attention, {"com.microsoft::GroupQueryAttention"}},
      {op::swish, {"Swish", "com.microsoft::QuickGelu"}},
  };
  std::optional<int64_t> lowest;
  for (const std::string_view form : forms.at(private_kind)) {
    if (const Kernel* kernel = target.kernel(form, type)) lowest = std::min(lowest.value_or(INT64_MAX), kernel->opset);
  }
  return lowest;
}

Rules preparation_rules(const Lowering& lowering, bool approximates_gelu) {
  Rules rules;
  const auto merge = [keeps_apart = lowering.target.has_slow_split && !lowering.decodes](Node& attention,
                                                                                         Rewriter& rewriter) {
    return merge_projections(attention, rewriter, keeps_apart);
  };
  if (lowering.merges_projections) rules.push_back({"merge-projections", {op::attention}, Exactness::Rounding, merge});
  const auto approximate = [](Node& gelu, Rewriter& rewriter) {
    return gelu.string_or("approximate", "none") == "none" &&
           rewriter.replace(gelu.output(),
                            rewriter.emit(op::gelu, gelu.inputs(), {Attribute::of_string("approximate", "tanh")}));
  };
  if (approximates_gelu) rules.push_back({"approximate-gelu", {op::gelu}, Exactness::Lossy, approximate});
  return rules;
}

Rules group_norm_rules(const Lowering& lowering) {
  return {rule_for(lowering, "fuse-group-norm", {"InstanceNormalization", "GroupNormalization", op::layer_norm},
                   lower_to_group_norm)};
}

Rules channels_last_rules(const Lowering& lowering) {
  return {rule_for(lowering, "use-nhwc-conv", {"Conv"}, lower_to_channels_last_conv),
          rule_for(lowering, "carry-nhwc", {}, carry_channels_last)};
}

Rules leftover_rules(const Lowering& lowering) {
  return {rule_for(lowering, "fuse-skip-group-norm", {"com.microsoft::GroupNorm"}, lower_to_skip_group_norm),
          rule_for(lowering, "fuse-bias-add", {"Add"}, lower_to_bias_add)};
}

Rules lowering_rules(const Lowering& lowering) {
  const auto rule = [&](const char* name, std::vector<std::string> roots, Form lower) {
    return rule_for(lowering, name, std::move(roots), lower);
  };
  return {
      rule("fuse-embedding", {op::layer_norm}, lower_to_embedding),
      rule("fuse-skip-norm", {op::layer_norm, op::rms_norm}, lower_to_skip_norm),
      rule(lowering_rule, {op::layer_norm, op::rms_norm}, lower_norm),
      rule("fuse-split-gelu", {op::gelu}, lower_to_split_gelu),
      rule("fuse-bias-gelu", {op::gelu}, lower_to_bias_gelu),
      rule(lowering_rule, {op::gelu}, lower_gelu),
      rule(lowering_rule, {op::swish}, lower_swish),
      rule(lowering_rule, {op::rotary}, lower_rotary),
      rule(lowering_rule, {op::attention}, lower_attention),
      rule(lowering_rule, {op::decoder_attention}, lower_decoder_attention),
  };
}

}  // namespace onnxsmith
