#include "compile/compilation.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

void lower(Compilation& work) {
  Lowering& lowering = work.state.lowering;
  for_each_node(*work.model.graph, [&](const Node& node) {
    lowering.decodes = lowering.decodes || (is_fused_attention(node) && node.has_used_extra_outputs());
  });
  work.rewrite(preparation_rules(lowering, work.plan.request.flag("enable_gelu_approximation")));
  // Channels-last convolutions are the faster ones in fp16, and save the group norms their Transposes.
  const bool has_group_norms = work.rewrite(group_norm_rules(lowering));
  if (lowering.target.prefers_channels_last && (has_group_norms || lowering.is_for_fp16 || is_fp16_already(work.model)))
    work.rewrite(channels_last_rules(lowering));
  work.rewrite(lowering_rules(lowering));
  work.rewrite(leftover_rules(lowering));
}

}  // namespace

extern const Pass lower_pass{
    "lower", "give each of those the best form that the target has", when_optimizing, lower, [] {
      const Lowering any;
      Words names = names_of({preparation_rules(any, false), lowering_rules(any), group_norm_rules(any),
                              channels_last_rules(any), leftover_rules(any)});
      names.append_range(lowering_choices);
      return names;
    }};

}  // namespace onnxsmith
