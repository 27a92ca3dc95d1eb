#include "analysis/attention_path.h"
#include "base/text.h"
#include "compile/compilation.h"
#include "execute/loading.h"
#include "ir/names.h"
#include "ops/private_ops.h"
#include "ops/traits.h"
#include "passes/raise/raise.h"

namespace onnxsmith {
namespace {

std::string why_unfused(Node& softmax, Rewriter& rewriter, const Target& target) {
  if (const std::string reason = why_not_rewritable(rewriter.model()); !reason.empty())
    return "the model is not rewritten: " + reason;
  if (!rewriter.is_enabled("fuse-attention")) return "attention fusion is disabled";
  const auto needed = opset_for_fused(target, op::attention, softmax.output()->type());
  if (!needed)
    return text("the target has no attention for {}, or not in this runtime version",
                name_of(softmax.output()->type()));
  if (*needed > rewriter.opset())
    return text("fused attention for target {} needs opset {}; pass --opset {}", target.name, *needed, *needed);
  const std::string reason = why_not_attention(softmax, rewriter.opset(), rewriter.relations());
  return reason.empty() ? "some of its sizes cannot be computed from the inputs; pin them with --shape or --dim"
                        : reason;
}

void count(Compilation& work) {
  AttentionCensus& census = work.state.result.attention;
  assign_names(work.model);
  for_each_node(*work.model.graph, [&](Node& node) {
    if (is_fused_attention(node)) ++census.fused;
    if (node.is("Softmax") && looks_like_attention(node))
      census.misses.push_back({node.describe(), why_unfused(node, work.rewriter, work.plan.target)});
  });
}

}  // namespace

extern const Pass count_attention_pass{
    .name = "count-attention",
    .summary = "find the attention blocks that are not fused, and why",
    .applies = [](const Plan& plan,
                  const Model&) { return plan.optimizes() && !plan.target.chip && !plan.target.respells_attention; },
    .run = count,
    .takes_any_model = true};

}  // namespace onnxsmith
