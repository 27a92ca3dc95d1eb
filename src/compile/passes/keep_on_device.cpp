#include "base/text.h"
#include "compile/compilation.h"
#include "passes/device/device.h"
#include "target/placement.h"

namespace onnxsmith {
namespace {

void warn_of_fallbacks(Compilation& work) {
  const Target& target = work.plan.target;
  Words kinds;
  for (const Node* node : nodes_without_kernel(work.model, target)) kinds.emplace_back(op_type_of(node->kind()));
  if (kinds.empty()) return;
  work.warn(text("target {} has no kernel for some nodes ({}), so they will run on the CPU{}", target.name,
                 tally(kinds), target.captures_graphs ? " and prevent the capture of a CUDA graph" : ""));
}

void keep_on_device(Compilation& work) {
  const Plan& plan = work.plan;
  const Target& target = plan.target;
  Rewriter& rewriter = work.rewriter;
  align_keys(rewriter, target);
  // A package is run by whichever release its client brings, and the newer ones fuse the bias themselves.
  if (!plan.context.source || plan.request.has("runtime_version")) add_bias_in_blocks(rewriter, target);
  if (target.sums_in_fp16) sum_in_fp32(rewriter, !work.state.raised.to_fp32.empty());
  respell_for_provider(rewriter, target);
  narrow_integers(rewriter, target);
  retype_for_provider(rewriter, target);
  if (target.captures_graphs || rewriter.assumptions().contains(narrow_integers_assumption))
    move_sizes_to_device(rewriter, target);
  warn_of_fallbacks(work);
}

}  // namespace

extern const Pass keep_on_device_pass{
    "keep-on-device", "avoid copies between the CPU and the GPU, and reach its fast kernels",
    [](const Plan& plan, const Model&) { return plan.optimizes() && plan.target.registry != nullptr; }, keep_on_device,
    [] {
      return Words{align_keys_rule,        block_bias_rule,      fp32_sums_rule,
                   provider_spelling_rule, narrow_integers_rule, device_sizes_rule};
    }};

}  // namespace onnxsmith
