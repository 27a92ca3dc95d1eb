#include "passes/expand/expand.h"
#include "compile/compilation.h"

namespace onnxsmith {

extern const Pass expand_pass{
    "expand", "spell out the fused operators that the target cannot run",
    [](const Plan& plan, const Model&) {
      return plan.optimizes() || plan.target.lacks_cpu_kernels || plan.target.runtime.minor != RuntimeVersion{}.minor;
    },
    [](Compilation& work) { work.expand_unsupported(); }, [] { return names_of({{expansion_rule({})}}); }};

}  // namespace onnxsmith
