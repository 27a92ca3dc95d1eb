#include "passes/simplify/simplify.h"
#include "analysis/input_usage.h"
#include "compile/compilation.h"
#include "ir/sparse_weights.h"
#include "ops/private_ops.h"
#include "passes/lower/opset.h"
#include "passes/lower/standard_norms.h"
#include "target/oldest_runtime.h"

namespace onnxsmith {
namespace {

/// Later passes must know what the model needed of a runtime before they changed it.
void note_runtime_needs(Compilation& work) {
  work.state.oldest_runtime_before = oldest_runtime_to_load(work.model).version;
  work.state.had_runtime_norms =
      has_nonstandard_norms(work.model) || work.state.domains_before.contains(op::private_domain);
}

void inline_functions(Compilation& work) {
  expand_sparse_weights(work.model);
  if (!work.model.functions.empty()) simplify(work.rewriter, {});
  note_runtime_needs(work);
}

/// Users write patterns from the model that they have, which our own rules would respell, and replacements for the
/// opset that they ask for.
void apply_extra_rules(Compilation& work) {
  open_up(work.rewriter);
  apply_rules(work.rewriter, work.extra_rules);
  const int64_t opset = work.plan.request.integer("opset").value_or(0);
  if (opset <= work.model.opset()) return;
  convert_opset(work.rewriter, opset, work.simplification);
  apply_rules(work.rewriter, work.extra_rules);
}

void simplify_model(Compilation& work) {
  work.ties.adopt(work.state.recorded.ties);
  if (!work.extra_rules.empty()) apply_extra_rules(work);
  simplify(work.rewriter, work.simplification);
  note_runtime_needs(work);
  PaddingPromise& promise = work.state.lowering.promise;
  if (promise.padding == Padding::Any) return;
  promise.masks = padding_masks(*work.model.graph);
  if (promise.masks.empty()) work.warn("no input is used as an attention mask, so --assume has no effect");
}

}  // namespace

extern const Pass inline_functions_pass{"inline-functions", "inline functions, to see the weights that they are given",
                                        [](const Plan& plan, const Model&) { return !plan.optimizes(); },
                                        inline_functions};

extern const Pass simplify_pass{"simplify", "fold constants and shape arithmetic, and remove what has no effect",
                                when_optimizing, simplify_model, [] {
                                  Words names = names_of({simplify_rules({})});
                                  names.emplace_back(merge_weights_rule);
                                  return names;
                                }};

}  // namespace onnxsmith
