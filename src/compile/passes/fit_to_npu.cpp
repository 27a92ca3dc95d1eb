#include <algorithm>

#include "compile/compilation.h"
#include "execute/loading.h"
#include "passes/npu/npu.h"
#include "passes/simplify/simplify.h"

namespace onnxsmith {
namespace {

void fit(Compilation& work) {
  Rewriter& rewriter = work.rewriter;
  const NpuLimits limits{*work.plan.target.chip, work.state.size_sets};
  if (work.model.opset() < limits.chip.first_opset) return;
  const auto is_open = [](const Value* input) { return !input->facts.static_shape(); };
  if (std::ranges::any_of(work.model.graph->inputs(), is_open)) rewriter.assume("no tensor is empty, as on an NPU");
  work.rewrite(npu_mask_rules());
  work.rewrite(npu_spelling_rules(limits));
  Rules rules = npu_rank_rules(limits);
  rules.append_range(layout_preserving_rules(evaluator_on(work.runtime)));
  apply_rules(rewriter, rules);
  rules.push_back(high_transpose_rule(limits));
  apply_rules(rewriter, rules);
  fit_transposes(rewriter, limits);
  apply_rules(rewriter, rules);
  apply_rules(rewriter, npu_quirk_rules());
}

}  // namespace

extern const Pass fit_to_npu_pass{"fit-to-npu", "respell what the NPU cannot run, and bring tensors down to its rank",
                                  for_npu, fit, [] {
                                    const Chip none{};
                                    const NpuLimits any{none};
                                    return names_of({npu_spelling_rules(any), npu_rank_rules(any)});
                                  }};

}  // namespace onnxsmith
