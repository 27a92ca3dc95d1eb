#include "passes/expand/expand.h"

#include <algorithm>

#include "compile/compilation.h"
#include "passes/prune/padded_tokens.h"

namespace onnxsmith {
namespace {

/// Pruning cannot see into the runtime's own attention, so that is spelled out and recognised again. That is
/// worth it where the outputs may leave some positions unread. The standard one only needs its sizes tied.
void reopen_attention(Compilation& work) {
  const Plan& plan = work.plan;
  const Graph& graph = *work.model.graph;
  const auto is_pooled = [](const Value* output) { return output->rank() == 1 || output->rank() == 2; };
  if (!plan.optimizes() || !plan.target.packing || !work.rewriter.is_enabled("fuse-attention") ||
      !(plan.padding_is_unread || std::ranges::all_of(graph.outputs(), is_pooled)) || has_packed_tokens(graph))
    return;
  work.ties.takes_standard = true;
  work.rewrite({expansion_rule([&](const Node& node) {
    return &node.graph() == &graph && !node.has_used_extra_outputs() && node.output()->type() == ElementType::Float &&
           node.is_any({"com.microsoft::Attention", "com.microsoft::MultiHeadAttention"}) &&
           plan.target.runs("com.microsoft::MultiHeadAttention", ElementType::Float, work.rewriter.opset());
  })});
}

/// The number of its heads may follow only from sizes that are tied.
void tie_for_standard_attention(Compilation& work) {
  const auto is_lacking = [&](const Node& node) {
    return work.is_too_new(node) || (node.is("Attention") && !work.plan.target.accepts(node));
  };
  if (!work.plan.optimizes() || std::ranges::none_of(*work.model.graph, is_lacking)) return;
  work.ties.takes_standard = true;
  while (work.ties.tie_for_attention()) work.simplify();
  work.expand_unsupported();
}

void expand(Compilation& work) {
  work.expand_unsupported();
  tie_for_standard_attention(work);
  reopen_attention(work);
}

}  // namespace

extern const Pass expand_pass{"expand", "spell out the fused operators that the target cannot run",
                              [](const Plan& plan, const Model&) {
                                return plan.optimizes() || plan.target.lacks_cpu_kernels ||
                                       plan.target.runtime.minor != RuntimeVersion{}.minor;
                              },
                              expand, [] { return names_of({{expansion_rule({})}}); }};

}  // namespace onnxsmith
