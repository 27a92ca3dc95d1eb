#include <algorithm>

#include "compile/npu/respell.h"
#include "passes/npu/npu.h"

namespace onnxsmith {
namespace {

void fit(Compilation& work) {
  Rewriter& rewriter = work.rewriter;
  const NpuLimits limits{*work.plan.target.chip, work.state.size_sets};
  if (work.model.opset() < limits.chip.first_opset) return;
  const auto is_open = [](const Value* input) { return !input->facts.static_shape(); };
  if (std::ranges::any_of(work.model.graph->inputs(), is_open)) rewriter.assume("no tensor is empty, as on an NPU");
  const Rules rules = respell_for_npu(work, limits);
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
