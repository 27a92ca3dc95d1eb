#include "base/error.h"
#include "compile/compilation.h"
#include "execute/loading.h"
#include "ops/schema.h"
#include "passes/lower/opset.h"

namespace onnxsmith {
namespace {

void leave_unchanged(Compilation& work) {
  const Plan& plan = work.plan;
  const std::string reason = why_not_rewritable(work.model);
  if (plan.request.integer("opset").value_or(work.model.opset()) != work.model.opset())
    refuse("its opset cannot be converted: {}", reason);
  if (plan.precision.compute != Precision::Compute::AsInput || plan.quantize)
    refuse("its precision cannot be changed: {}", reason);
  work.warn("the model is copied without changes: " + reason);
  work.state.is_rewritable = false;
}

void upgrade(Compilation& work) {
  try {
    convert_opset(work.rewriter, oldest_understood_opset, {});
  } catch (const InputError&) {
    if (work.plan.request.has("opset")) throw;
    leave_unchanged(work);
  }
}

}  // namespace

extern const Pass upgrade_opset_pass{"upgrade-opset", "convert to the oldest opset that the rules know",
                                     [](const Plan& plan, const Model& model) { return plan.upgrades(model); },
                                     upgrade};

extern const Pass copy_pass{
    .name = "copy",
    .summary = "leave a model that cannot be rewritten as it is",
    .applies = [](const Plan& plan,
                  const Model& model) { return !why_not_rewritable(model).empty() && !plan.upgrades(model); },
    .run = leave_unchanged,
    .takes_any_model = true};

}  // namespace onnxsmith
