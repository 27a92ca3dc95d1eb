#include <algorithm>

#include "analysis/padding.h"
#include "base/text.h"
#include "compile/compilation.h"
#include "passes/prune/narrow_masks.h"
#include "passes/prune/padded_tokens.h"
#include "passes/prune/unread_padding.h"
#include "passes/prune/unread_positions.h"

namespace onnxsmith {
namespace {

bool has_integer_kernels(const Plan& plan) { return plan.quantize && plan.quantize->has_integer_kernels(); }

bool skips_positions(const Plan& plan) {
  // One row of each sample shows too little of a range, and these forms cannot fall back on a scale for each row.
  const auto& options = plan.quantize;
  return !options || !options->has_static_scales() ||
         !(options->is_standard || options->activations == QuantizeOptions::Activations::Static);
}

/// Empty if the model may have sizes that depend on its data.
std::string why_sizes_are_fixed(const Compilation& work) {
  const Plan& plan = work.plan;
  if (!plan.target.packing) return text("target {} gets no sizes that depend on the data", plan.target.name);
  if (plan.quantize && plan.quantize->is_standard) return "the QDQ form gets no sizes that depend on the data";
  // Whoever pins every size wants a static graph.
  const auto is_static = [](const Value* input) { return input->facts.static_shape().has_value(); };
  if (!plan.job.pins.empty() && !plan.padding_is_unread && std::ranges::all_of(work.model.graph->inputs(), is_static))
    return "all sizes are pinned";
  return plan.padding == Padding::None ? "there is no padding" : "";
}

bool drop_padding(Compilation& work) {
  const Plan& plan = work.plan;
  const std::string obstacle = why_sizes_are_fixed(work);
  const auto decline = [&](const std::string& reason) {
    if (plan.padding_is_unread && masks_by_data(work.model, work.inference.relations()))
      work.warn("--assume padding-unread drops no token: " + reason);
    return false;
  };
  if (!obstacle.empty()) return decline(obstacle);
  if (plan.padding_is_unread) work.state.unread = zero_padded_outputs(work.rewriter);
  Packing packing = *plan.target.packing;
  if (plan.padding_is_unread) packing.least_weights = 0;
  // Rows of floats take as long to move, and integer products far less time.
  if (has_integer_kernels(plan)) packing.least_projected_width *= 2;
  if (drop_padded_tokens(work.rewriter, packing)) return true;
  if (!work.rewriter.is_enabled(padded_tokens_rule) || has_packed_tokens(*work.model.graph)) return false;
  if (masked_attentions(work.model, LateValues(work.model)).empty())
    return decline("the model has no fused attention without a KV cache whose mask provably marks its keys");
  const bool has_choice = work.model.graph->ports.size() > 1;
  return decline(text("an output may depend on the padded positions{}",
                      has_choice ? "; 'edit --keep-outputs' drops those that you do not need" : ""));
}

void prune(Compilation& work) {
  // An NPU's compiler would hand the Gathers between its layers to the CPU.
  if (!work.plan.target.npu()) {
    work.rewrite({narrow_mask_rule()});
    if (skips_positions(work.plan) && skip_unread_positions(work.rewriter)) work.simplify();
  }
  if (!drop_padding(work)) return;
  // The integer forms start from a MatMul and its bias, which would now become a Gemm.
  if (has_integer_kernels(work.plan)) work.rewriter.disable("absorb-bias");
  work.simplify();
}

}  // namespace

extern const Pass prune_pass{
    "prune", "compute only the positions that are read", when_optimizing, prune,
    [] { return Words{narrow_mask_rule().name, unread_positions_rule, zero_padding_rule, padded_tokens_rule}; }};

}  // namespace onnxsmith
