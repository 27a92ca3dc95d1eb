#include "compile/npu/respell.h"

#include "execute/loading.h"
#include "passes/npu/npu.h"
#include "passes/simplify/simplify.h"

namespace onnxsmith {

Rules respell_for_npu(Compilation& work, const NpuLimits& limits) {
  work.rewrite(npu_mask_rules());
  work.rewrite(npu_spelling_rules(limits));
  Rules rules = npu_rank_rules(limits);
  rules.append_range(layout_preserving_rules(evaluator_on(work.runtime)));
  apply_rules(work.rewriter, rules);
  rules.push_back(high_transpose_rule(limits));
  apply_rules(work.rewriter, rules);
  return rules;
}

}  // namespace onnxsmith
