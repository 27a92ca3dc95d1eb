#include "compile/compilation.h"
#include "passes/lower/standard_norms.h"
#include "passes/lower/workarounds.h"

namespace onnxsmith {
namespace {

void guard(Compilation& work) {
  work.ties.enforce(work.state.lowering.promise);
  work_around_kernel_faults(work.rewriter, work.plan.target);
  // A model that was for ONNX Runtime alone, or is being built for it, keeps that runtime's own norms.
  if (!work.state.had_runtime_norms) spell_out_nonstandard_norms(work.rewriter, work.plan.target);
}

}  // namespace

extern const Pass guard_pass{"guard", "check assumed sizes at run time, and avoid known faults of kernels", always,
                             guard, [] { return Words{standard_norms_rule}; }};

}  // namespace onnxsmith
