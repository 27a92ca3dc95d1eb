#include "compile/compilation.h"
#include "passes/prune/unread_positions.h"

namespace onnxsmith {

// An NPU's compiler would hand the Gathers between its layers to the CPU.
extern const Pass prune_pass{"prune", "compute the last layers only for the positions that are read",
                             [](const Plan& plan, const Model&) { return plan.optimizes() && !plan.target.chip; },
                             [](Compilation& work) {
                               if (skip_unread_positions(work.rewriter)) work.simplify();
                             },
                             [] { return Words{unread_positions_rule}; }};

}  // namespace onnxsmith
