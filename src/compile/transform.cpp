#include "compile/transform.h"

#include <algorithm>
#include <array>
#include <set>

#include "analysis/input_usage.h"
#include "base/error.h"
#include "execute/loading.h"
#include "ir/names.h"
#include "ops/private_ops.h"
#include "ops/schema.h"
#include "ops/traits.h"
#include "passes/expand/expand.h"
#include "passes/lower/lower.h"
#include "passes/lower/opset.h"
#include "passes/lower/standard_norms.h"
#include "passes/lower/workarounds.h"
#include "passes/npu/npu.h"
#include "passes/raise/raise.h"
#include "target/oldest_runtime.h"

namespace onnxsmith {
namespace {

std::set<std::string, std::less<>> domains_in_use(const Model& model) {
  std::set<std::string, std::less<>> domains;
  for_each_node(model, [&](const Node& node) { domains.emplace(domain_of(node.kind())); });
  return domains;
}

Rules rules_that_keep_layouts(Rules rules) {
  std::erase_if(rules, [](const Rule& rule) {
    return !rule.name.starts_with("fold-") && !rule.name.starts_with("remove-") && !rule.name.ends_with("-sizes") &&
           !rule.name.contains("duplicate");
  });
  return rules;
}

}  // namespace

Transformer::Transformer(Rewriter& rewriter, const TransformOptions& options, const Evaluator& evaluator)
    : rewriter_(rewriter),
      model_(rewriter.model()),
      options_(options),
      lowering_(options.lowering),
      simplification_(simplify_rules(evaluator)),
      domains_used_before_(domains_in_use(model_)) {
  simplification_.insert_range(simplification_.begin(), options.extra_rules);
  if (!options.quantize) return;
  selection_.emplace(model_, options.quantize->included, options.quantize->excluded);
  for (const std::string& pattern : selection_->unmatched())
    warnings_.push_back(text("'{}' {}", pattern, unmatched_pattern));
}

void Transformer::simplify() {
  const bool is_ancient = model_.opset() > 0 && model_.opset() < oldest_understood_opset;
  if (is_ancient && !model_.has_training_info && (options_.opset || !lowering_.target.is_standard_only)) {
    try {
      convert_opset(rewriter_, oldest_understood_opset, {});
    } catch (const InputError&) {
      if (options_.opset) throw;
    }
  }
  if (const std::string reason = why_not_rewritable(model_); !reason.empty()) {
    if (options_.opset.value_or(model_.opset()) != model_.opset()) refuse("its opset cannot be converted: {}", reason);
    if (options_.precision != Precision::AsInput || options_.quantize)
      refuse("its precision cannot be changed: {}", reason);
    warnings_.push_back("the model is copied without changes: " + reason);
    return;
  }
  if (options_.only_quantizes) {
    // Weights that are passed to a function can be seen only once it is inlined.
    if (!model_.functions.empty()) onnxsmith::simplify(rewriter_, {});
    return;
  }
  ties_.adopt(assumptions_of(model_).ties);
  if (!options_.extra_rules.empty()) apply_extra_rules();
  onnxsmith::simplify(rewriter_, simplification_);
  if (lowering_.promise.padding == Padding::Any) return;
  lowering_.promise.masks = padding_masks(*model_.graph);
  if (lowering_.promise.masks.empty())
    warnings_.emplace_back("no input is used as a padding mask, so the promise about padding covers none");
}

/// Users write patterns from the model that they have, which our own rules would respell, and replacements for the
/// opset that they ask for.
void Transformer::apply_extra_rules() {
  open_up(rewriter_);
  apply_rules(rewriter_, options_.extra_rules);
  if (options_.opset.value_or(0) <= model_.opset()) return;
  convert_opset(rewriter_, *options_.opset, simplification_);
  apply_rules(rewriter_, options_.extra_rules);
}

int64_t Transformer::highest_opset() const {
  const int64_t loadable = lowering_.target.newest_opset();
  return options_.opset.value_or(!lowering_.target.is_standard_only ? loadable : std::min(model_.opset(), loadable));
}

bool Transformer::rewrite(const Rules& rules) {
  const size_t edits_before = rewriter_.log().size();
  apply_rules(rewriter_, rules);
  if (rewriter_.log().size() == edits_before) return false;
  apply_rules(rewriter_, simplification_);
  return true;
}

void Transformer::settle_source_precision() {
  if (options_.precision == Precision::AsInput) return;
  std::vector halves{ElementType::Bfloat16};
  if (options_.precision == Precision::Fp32) halves.push_back(ElementType::Float16);
  widen(rewriter_, halves, options_.half.keeps_io_types);
  apply_rules(rewriter_, simplification_);
  lowering_.is_for_fp16 = options_.precision == Precision::Fp16 && !is_fp16_already(model_);
  // An earlier conversion may have left a norm apart from its sum on purpose.
  if (options_.precision == Precision::Fp16 && !lowering_.is_for_fp16 && lowering_.target.computes_in_fp16)
    rewriter_.disable("adopt-fused-operators");
}

/// Besides what the target refuses: a bias on attention scores has to be levelled for fp16, which lowering does.
void Transformer::expand_refused() {
  rewrite({expansion_rule([&](const Node& node) {
    const bool needs_levelling =
        lowering_.is_for_fp16 && score_bias_input(node) && !node.is("com.microsoft::GroupQueryAttention");
    const ElementType type = half_ ? node.output()->type() : lowering_.final_type(node.output()->type());
    return (needs_levelling && !half_) || !lowering_.target.accepts(node, type);
  })});
}

void Transformer::lower() {
  // Channels-last convolutions are the faster ones in fp16, and save the group norms their Transposes.
  const bool has_group_norms = rewrite(group_norm_rules(lowering_));
  if (lowering_.target.prefers_channels_last && (has_group_norms || lowering_.is_for_fp16 || is_fp16_already(model_)))
    rewrite(channels_last_rules(lowering_));
  rewrite(lowering_rules(lowering_));
  rewrite(leftover_rules(lowering_));
}

std::string Transformer::why_unfit() const {
  if (options_.only_quantizes) return "";
  std::string reason;
  for_each_node(*model_.graph, [&](const Node& node) {
    const bool is_foreign = lowering_.target.is_standard_only && domain_of(node.kind()) == "com.microsoft";
    if (reason.empty() && (is_foreign || (has_expansion(node) && !lowering_.target.accepts(node))))
      reason = text("target {} has no kernel for the {} as the model uses it, and it could not be spelled otherwise",
                    lowering_.target.name, node.describe());
  });
  return reason;
}

void Transformer::raise() {
  Rules rules = adoption_rules();
  rules.append_range(softmax_rules());
  for (const Recogniser& recogniser : recognisers()) {
    // What the target could not keep fused is left as it was spelled.
    const auto needed = opset_for_fused(lowering_.target, recogniser.kind, ElementType::Unknown);
    // An NPU's compiler knows these in one spelling each.
    const bool is_respelled =
        lowering_.target.chip &&
        std::ranges::contains(std::array<std::string_view, 3>{op::gelu, op::rms_norm, op::layer_norm}, recogniser.kind);
    if (!is_respelled && !(needed && *needed <= highest_opset())) continue;
    rules.append_range(recogniser.rules);
    if (std::string_view(recogniser.kind) != op::attention || !rewriter_.is_enabled("fuse-attention")) continue;
    while (ties_.tie_for_attention()) apply_rules(rewriter_, simplification_);
  }
  const size_t edits_before = rewriter_.log().size();
  apply_rules(rewriter_, rules);
  if (rewriter_.log().size() == edits_before) return;
  // The layouts around what was raised cancel, which may bring more to light.
  rules.insert_range(rules.begin(), simplification_);
  apply_rules(rewriter_, rules);
  apply_rules(rewriter_, preparation_rules(options_.approximates_gelu));
}

void Transformer::settle_opset() {
  if (options_.opset || model_.opset() > highest_opset())
    return convert_opset(rewriter_, highest_opset(), simplification_);
  const Chip* chip = lowering_.target.chip;
  int64_t wanted = std::max(model_.opset(), chip ? chip->first_opset : 0);
  for_each_node(*model_.graph, [&](const Node& node) {
    if (domain_of(node.kind()) != op::private_domain) return;
    const int64_t needed = opset_for_fused(lowering_.target, node.kind(), node.output()->type()).value_or(0);
    if (needed <= highest_opset()) wanted = std::max(wanted, needed);
  });
  try {
    convert_opset(rewriter_, wanted, simplification_);
  } catch (const InputError& error) {
    warnings_.push_back(text("some operators stay unfused, since they need opset {} and {}", wanted, error.what()));
  }
}

void Transformer::settle_imports() {
  const auto in_use = domains_in_use(model_);
  ensure(!in_use.contains(op::private_domain), "a private operator was not lowered");
  for (const std::string& domain : domains_used_before_) {
    if (!domain.empty() && !in_use.contains(domain) && model_.opset() > 0) model_.opsets.remove(domain);
  }
  if (model_.ir_version <= lowering_.target.runtime.newest_ir_version()) return;
  model_.ir_version = lowering_.target.runtime.newest_ir_version();
  for_each_tensor(model_, [&](const Tensor& tensor) {
    if (first_ir_version(tensor.type()) <= model_.ir_version) return;
    refuse("it holds {} tensors, which ONNX Runtime 1.{} cannot load", name_of(tensor.type()),
           lowering_.target.runtime.minor);
  });
}

void Transformer::settle_runtime(RuntimeVersion loaded_before) {
  const Target& target = lowering_.target;
  const auto [version, cause] = oldest_runtime(model_, target);
  if (version.minor > target.runtime.minor)
    refuse("--runtime-version 1.{}: its {} needs ONNX Runtime 1.{}", target.runtime.minor, cause, version.minor);
  Assumptions all = assumptions_of(model_);
  all.runtime = version.minor > loaded_before.minor ? std::optional(std::pair(version.minor, cause)) : std::nullopt;
  set_assumptions(model_, all);
}

void Transformer::prepare_to_quantize() {
  const QuantizeOptions& quantize = *options_.quantize;
  if (quantize.is_standard && model_.opset() < block_dequantize_opset)
    convert_opset(rewriter_, block_dequantize_opset, simplification_);
  if (quantize.takes_products) apply_rules(rewriter_, projection_rules(*selection_));
  if (quantize.takes_embeddings) {
    apply_rules(rewriter_,
                {expansion_rule([](const Node& node) { return node.is("com.microsoft::EmbedLayerNormalization"); })});
    rewriter_.disable("fuse-embedding");
  }
  lowering_.prefers_multi_head = true;
  if (!splits_projections(model_, *selection_)) return;
  for (const char* rule : {"merge-projections", packed_qkv_rule, packed_kv_rule}) rewriter_.disable(rule);
}

void Transformer::fuse_and_convert(const RangeMeter& calibrate) {
  settle_source_precision();
  expand_refused();
  const size_t edits_before = rewriter_.log().size();
  raise();
  settle_opset();
  if (rewriter_.log().size() > edits_before) apply_rules(rewriter_, simplification_);
  lower();
  if (lowering_.is_for_fp16) {
    half_ = convert_to_fp16(rewriter_, lowering_.target, options_.half, calibrate);
    apply_rules(rewriter_, simplification_);
    // Some kernels exist in fp16 only, and their node may have stayed in fp32.
    expand_refused();
  } else if (lowering_.target.computes_in_fp16 && rewriter_.is_enabled("adopt-fused-operators")) {
    unfuse_hot_half_norms(rewriter_, calibrate);
  }
}

void Transformer::fit_to_chip() {
  const NpuLimits limits{*lowering_.target.chip, options_.size_sets};
  if (model_.opset() < limits.chip.first_opset) return;
  const auto is_open = [](const Value* input) { return !input->facts.static_shape(); };
  if (std::ranges::any_of(model_.graph->inputs(), is_open)) rewriter_.assume("no tensor is empty, as on an NPU");
  rewrite(npu_mask_rules());
  rewrite(npu_spelling_rules(limits));
  Rules rules = npu_rank_rules(limits);
  rules.append_range(rules_that_keep_layouts(simplification_));
  apply_rules(rewriter_, rules);
  rules.push_back(high_transpose_rule(limits));
  apply_rules(rewriter_, rules);
  fit_transposes(rewriter_, limits);
  apply_rules(rewriter_, rules);
  apply_rules(rewriter_, npu_quirk_rules());
}

void Transformer::fit_to_target(const RangeMeter& calibrate, const LayerCalibrator& calibrate_layers) {
  if (why_not_rewritable(model_).empty()) {
    const RuntimeVersion loaded_before = oldest_runtime_to_load(model_).version;
    // A model that was for ONNX Runtime alone, or is being built for it, keeps that runtime's own norms.
    const bool is_checkable = !has_nonstandard_norms(model_) && !domains_used_before_.contains(op::private_domain);
    if (options_.quantize) prepare_to_quantize();
    if (!options_.only_quantizes) {
      fuse_and_convert(calibrate);
    } else if (lowering_.target.lacks_cpu_kernels || lowering_.target.runtime.minor != RuntimeVersion{}.minor) {
      expand_refused();
    }
    if (lowering_.target.chip) fit_to_chip();
    if (options_.quantize)
      quantization_ =
          quantize_weights(rewriter_, lowering_.target, *options_.quantize, *selection_, calibrate_layers, quantized_);
    if (!options_.final_rules.empty()) apply_rules(rewriter_, options_.final_rules);
    ties_.enforce(lowering_.promise);
    work_around_kernel_faults(rewriter_, lowering_.target);
    if (is_checkable) spell_out_nonstandard_norms(rewriter_, lowering_.target);
    if (!options_.only_quantizes) declare_facts(model_);
    settle_imports();
    if (!lowering_.target.chip) settle_runtime(loaded_before);
  }
  assign_names(model_);
}

FloatWeights Transformer::float_weights() const {
  FloatWeights weights;
  for (const auto& [levels, source] : quantized_) weights[levels->name] = source;
  return weights;
}

}  // namespace onnxsmith
