#include "compile/compilation.h"
#include "passes/expand/expand.h"

namespace onnxsmith {
namespace {

bool is_skip_norm(const Node& node) { return stores_inner_values(node) && node.kind().ends_with("LayerNormalization"); }

/// The norm that holds its sum keeps squares in fp16, and the plain norm does not.
bool unfuse_hot_norms(Compilation& work) {
  const auto& peaks = work.ranges.stored_peaks;
  const size_t edits_before = work.rewriter.log().size();
  apply_rules(work.rewriter, {expansion_rule([&](const Node& node) {
                return is_skip_norm(node) && peaks.contains(&node) && peaks.at(&node) > safe_fp16_peak;
              })});
  return work.rewriter.log().size() > edits_before;
}

/// A model that came in fp16 may have had its norms fused beyond what their values allow.
void check_fp16_norms(Compilation& work) {
  bool has_any = false;
  for_each_node(work.model, [&](const Node& node) {
    has_any = has_any || (is_skip_norm(node) && node.output()->type() == ElementType::Float16);
  });
  if (!has_any || !work.plan.target.computes_in_fp16 || !work.state.adopts_fused_operators) return;
  work.measure();
  unfuse_hot_norms(work);
}

void measure(Compilation& work) {
  if (!work.state.lowering.is_for_fp16) return check_fp16_norms(work);
  work.measure();
  work.state.rescaled = rescale_hot_streams(work.rewriter, work.ranges);
  if (!work.state.rescaled.empty()) work.measure();
  if (unfuse_hot_norms(work)) work.measure();
  if (const Diagnostic& why = work.ranges.failure; !why.empty())
    work.warn({"ranges could not be measured, so only static rules guard against overflow: " + why.text, why.kind});
}

}  // namespace

extern const Pass measure_ranges_pass{
    "measure-ranges", "run the model to find values that fp16 cannot hold, and rescale what can be",
    [](const Plan& plan, const Model&) {
      return plan.optimizes() && plan.measures_ranges() && (plan.precision.is_fp16() || plan.target.computes_in_fp16);
    },
    measure, [] { return Words{rescale_rule}; }};

}  // namespace onnxsmith
