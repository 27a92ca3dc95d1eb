#include "plan/plan.h"

#include "execute/loading.h"
#include "ir/names.h"
#include "ops/schema.h"
#include "passes/lower/lower.h"
#include "passes/raise/axis_ties.h"

namespace onnxsmith {

Model ModelSource::spelled_out() const {
  Model model = build();
  Inference inference(model);
  Rewriter rewriter(model, inference);
  trust_names(rewriter, [](const std::string&) { return true; });
  const Lowering plain{find_target("onnx")};
  apply_rules(rewriter, lowering_rules(plain));
  assign_names(model);
  return model;
}

bool Plan::is_meant_by(const ForcedOperator& each) const {
  if (!context.component.empty()) return each.is_for(context.component);
  return each.is_for(job.input.stem().string()) ||
         each.is_for(std::filesystem::absolute(job.input).parent_path().filename().string());
}

bool Plan::upgrades(const Model& model) const {
  return model.opset() > 0 && model.opset() < oldest_understood_opset && !model.has_training_info &&
         (request.has("opset") || !target.keeps_opset);
}

Plan resolve(const Goal& goal, const Context& context, const Model& model, std::span<const Pass* const> passes) {
  Plan plan{goal, context};
  plan.job.inputs.neighbours = context.neighbours;
  if (context.source) plan.job.inputs.built = context.source->inputs;
  plan.job.inputs.size_sets = size_sets_of(plan.job.pins);
  plan.job.inputs.may_pad = plan.padding != Padding::None;
  plan.job.inputs.purpose = plan.quantize ? InputRequest::Purpose::Quantizing : InputRequest::Purpose::Rewriting;
  // An NPU's compiler calibrates on all that is given, and its check has fixed sizes.
  if (plan.target.chip) plan.job.inputs.purpose = InputRequest::Purpose::Cutting;
  const bool is_rewritable = why_not_rewritable(model).empty() || plan.upgrades(model);
  for (const Pass* pass : passes) {
    if ((is_rewritable || pass->takes_any_model) && pass->applies(plan, model)) plan.passes.push_back(pass);
  }
  return plan;
}

}  // namespace onnxsmith
