#include "compile/compilation.h"
#include "passes/prune/unread_positions.h"

namespace onnxsmith {
namespace {

bool may_prune(const Plan& plan, const Model& /*model*/) {
  // One row of each sample shows too little of a range, and these forms cannot fall back on a scale for each row.
  const auto& options = plan.quantize;
  const bool is_all_static = options && options->has_static_scales() &&
                             (options->is_standard || options->activations == QuantizeOptions::Activations::Static);
  // An NPU's compiler would hand the Gathers between its layers to the CPU.
  return plan.optimizes() && !plan.target.chip && !is_all_static;
}

void prune(Compilation& work) {
  if (skip_unread_positions(work.rewriter)) work.simplify();
}

}  // namespace

extern const Pass prune_pass{"prune", "compute the last layers only for the positions that are read", may_prune, prune,
                             [] { return Words{unread_positions_rule}; }};

}  // namespace onnxsmith
