#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "compile/npu/respell.h"
#include "passes/quantize/whole_graph.h"

namespace onnxsmith {
namespace {

/// The runtime leaves a Clip to the rounding, and every grid has a zero.
bool spell_out_clip(Node& clip, Rewriter& rewriter) {
  if (constant_scalar(clip.input(1)).value_or(clip.input(1) ? 1 : 0) <= 0 &&
      constant_scalar(clip.input(2)).value_or(clip.input(2) ? -1 : 0) >= 0)
    return false;
  Value* x = clip.input(1) ? rewriter.emit("Max", {clip.input(0), clip.input(1)}) : clip.input(0);
  return rewriter.replace(clip.output(), clip.input(2) ? rewriter.emit("Min", {x, clip.input(2)}) : x);
}

/// The fill goes onto the grid of the input, which is only sure to have a zero.
bool pad_with_zeros(Node& pad, Rewriter& rewriter) {
  if (!is_float(pad.output()->type()) || !std::isnormal(constant_scalar(pad.input(2)).value_or(0))) return false;
  Values inputs = pad.inputs();
  inputs[0] = rewriter.emit("Sub", {pad.input(0), pad.input(2)});
  inputs[2] = nullptr;
  return rewriter.replace(pad.output(),
                          rewriter.emit("Add", {rewriter.emit("Pad", inputs, pad.attributes), pad.input(2)}));
}

void fit(Compilation& work) {
  Rewriter& rewriter = work.rewriter;
  const NpuLimits limits{*work.plan.target.provider_chip};
  if (const std::string reason = why_sizes_are_open(*work.model.graph, limits); !reason.empty()) refuse("{}", reason);
  respell_for_npu(work, limits);
  apply_rules(rewriter, {{"avoid-kernel-faults", {"Clip"}, Exactness::Exact, spell_out_clip},
                         {"avoid-kernel-faults", {"Pad"}, Exactness::Rounding, pad_with_zeros}});
  if (std::ranges::any_of(*work.model.graph, [](const Node& node) { return node.is("Softmax"); })) {
    work.measure();
    if (!work.ranges.failure.empty()) refuse("the model does not run on the data: {}", work.ranges.failure.text);
    shrink_mask_fills(rewriter, work.ranges);
  }
}

}  // namespace

extern const Pass fit_to_provider_pass{
    "fit-to-provider", "respell what the NPU cannot run, and make masks fit a scale",
    [](const Plan& plan, const Model&) { return plan.target.provider_chip != nullptr; }, fit,
    [] { return Words{mask_fill_rule}; }};

}  // namespace onnxsmith
