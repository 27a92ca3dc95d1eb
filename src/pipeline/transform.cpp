#include "pipeline/transform.h"

#include <algorithm>
#include <array>
#include <set>

#include "analysis/input_usage.h"
#include "base/error.h"
#include "ir/names.h"
#include "ops/private_ops.h"
#include "ops/schema.h"
#include "passes/lower/lower.h"
#include "passes/lower/opset.h"
#include "passes/raise/raise.h"
#include "pipeline/loading.h"

namespace onnxsmith {
namespace {

std::vector<Recogniser> recognisers() {
  std::vector<Recogniser> all = norm_recognisers();
  all.append_range(activation_recognisers());
  all.append_range(std::array{rotary_recogniser(), attention_recogniser()});
  return all;
}

std::set<std::string, std::less<>> domains_in_use(const Model& model) {
  std::set<std::string, std::less<>> domains;
  for_each_node(model, [&](const Node& node) { domains.emplace(domain_of(node.kind())); });
  return domains;
}

}  // namespace

std::vector<std::string> rule_names() {
  const Lowering lowering;
  Rules rules = simplify_rules({});
  rules.append_range(adoption_rules());
  rules.append_range(softmax_rules());
  for (const Recogniser& recogniser : recognisers()) rules.append_range(recogniser.rules);
  rules.append_range(preparation_rules(false));
  rules.append_range(lowering_rules(lowering));
  std::set<std::string> names{merge_weights_rule, skip_norm_bias_rule};
  for (const Rule& rule : rules) names.insert(rule.name);
  names.erase(lowering_rule);
  return {names.begin(), names.end()};
}

Transformer::Transformer(Rewriter& rewriter, const TransformOptions& options, const Evaluator& evaluator)
    : rewriter_(rewriter),
      model_(rewriter.model()),
      options_(options),
      lowering_(options.lowering),
      simplification_(simplify_rules(evaluator)),
      domains_used_before_(domains_in_use(model_)) {
  simplification_.append_range(options.extra_rules);
}

void Transformer::simplify() {
  const bool is_ancient = model_.opset() > 0 && model_.opset() < oldest_understood_opset;
  if (is_ancient && !model_.has_training_info && (options_.opset || lowering_.target.may_raise_opset)) {
    try {
      convert_opset(rewriter_, oldest_understood_opset, {});
    } catch (const InputError&) {
      if (options_.opset) throw;
    }
  }
  if (const std::string reason = why_not_rewritable(model_); !reason.empty()) {
    if (options_.opset.value_or(model_.opset()) != model_.opset()) refuse("its opset cannot be converted: {}", reason);
    warnings_.push_back("the model is copied without changes: " + reason);
    return;
  }
  onnxsmith::simplify(rewriter_, simplification_);
  if (lowering_.promise.padding == Padding::Any) return;
  lowering_.promise.masks = padding_masks(*model_.graph);
  if (lowering_.promise.masks.empty())
    warnings_.emplace_back("no input is used as a padding mask, so the promise about padding covers none");
}

int64_t Transformer::highest_opset() const {
  const int64_t loadable = lowering_.target.runtime.newest_opset();
  return options_.opset.value_or(lowering_.target.may_raise_opset ? loadable : std::min(model_.opset(), loadable));
}

void Transformer::raise() {
  Rules rules = adoption_rules();
  rules.append_range(softmax_rules());
  for (const Recogniser& recogniser : recognisers()) {
    // What the target could not keep fused is left as it was spelled.
    const auto needed = opset_for_fused(lowering_.target, recogniser.kind, ElementType::Unknown);
    if (needed && *needed <= highest_opset()) rules.append_range(recogniser.rules);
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
  int64_t wanted = model_.opset();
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

void Transformer::fit_to_target() {
  if (why_not_rewritable(model_).empty()) {
    const size_t edits_before = rewriter_.log().size();
    raise();
    settle_opset();
    apply_rules(rewriter_, lowering_rules(lowering_));
    if (rewriter_.log().size() > edits_before) apply_rules(rewriter_, simplification_);
    declare_facts(model_);
    settle_imports();
  }
  assign_names(model_);
}

}  // namespace onnxsmith
