#include "compile/stages.h"

#include "base/error.h"
#include "ir/names.h"
#include "ir/sparse_weights.h"

namespace onnxsmith {

void run_stages(Compilation& work, size_t first_pass, Checkpoints& checkpoints) {
  const Plan& plan = work.plan;
  OptimizeResult& result = work.state.result;
  checkpoints.erase(checkpoints.upper_bound(first_pass), checkpoints.end());
  // Some faults of a weight show only when it is read, as late as in writing.
  about_file(plan.job.input, [&] {
    for (size_t i = first_pass; i < plan.passes.size(); ++i) {
      const Pass& pass = *plan.passes[i];
      if (pass.approximation && plan.job.verify) checkpoints.try_emplace(i, work);
      if (work.state.is_rewritable || pass.takes_any_model) pass.run(work);
    }
    if (!plan.target.chip) restore_sparse_weights(work.model, work.state.had_sparse_initializers);
    assign_names(work.model);
    result.after = take_statistics(work.model);
    result.edits = work.rewriter.log();
    result.user_rules = work.user_rules.outcomes();
    check_and_publish(work);
  });
}

}  // namespace onnxsmith
