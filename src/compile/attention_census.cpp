#include "compile/attention_census.h"

#include "analysis/attention_path.h"
#include "base/text.h"
#include "execute/loading.h"
#include "ops/private_ops.h"
#include "ops/traits.h"
#include "passes/lower/lower.h"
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

}  // namespace

AttentionCensus take_attention_census(Rewriter& rewriter, const TransformOptions& options) {
  AttentionCensus census;
  for_each_node(*rewriter.model().graph, [&](Node& node) {
    if (is_fused_attention(node)) ++census.fused;
    if (node.is("Softmax") && looks_like_attention(node))
      census.misses.push_back({node.describe(), why_unfused(node, rewriter, options.lowering.target)});
  });
  return census;
}

}  // namespace onnxsmith
