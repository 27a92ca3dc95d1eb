#include "passes/lower/pack_experts.h"

#include <algorithm>

#include "analysis/selections.h"
#include "base/error.h"
#include "compile/compilation.h"
#include "passes/expand/experts.h"
#include "passes/lower/group_experts.h"

namespace onnxsmith {
namespace {

void pack(Compilation& work) {
  std::unordered_map<const Value*, Value*> stacks;
  work.rewrite({pack_experts(work.plan.target, [&](const Value* matrix, Value* stack) { stacks[matrix] = stack; })});
  for (auto& [levels, source] : work.quantized) {
    if (stacks.contains(levels)) levels = stacks.at(levels);
  }
  work.model.graph->drop_unused_constants();
  const auto spelled_out = std::ranges::count_if(*work.model.graph, is_router);
  if (spelled_out == 0 || work.plan.target.provider.empty()) return;
  if (work.plan.target.faults.binds_few_buffers) apply_rules(work.rewriter, group_experts());
  if (work.plan.request.flag("enable_cuda_graph"))
    refuse("--enable-cuda-graph: the kernel for experts does not take {} of its layers as they are stored",
           spelled_out);
  const Target& target = work.plan.target;
  work.warn(
      text("each token waits for the CPU in {} of the layers, since {}", spelled_out,
           target.kernel(experts_kind) || target.kernel(quantized_experts_kind)
               ? text("the kernel for experts needs ONNX Runtime 1.{}, SiLU gates, widths that are multiples of "
                      "64, and {} for all of a layer's experts",
                      first_runtime_for_experts,
                      target.faults.miscomputes_8_bit_experts ? "floats or symmetric int4" : "one symmetric format")
               : text("target {} has no kernel for experts", target.name)));
}

}  // namespace

extern const Pass pack_experts_pass{pack_experts_rule, "give all experts of a layer to one kernel",
                                    // The rule relies on the importer's spelling.
                                    [](const Plan& plan, const Model& model) {
                                      const auto weighs = [](const Node& node) {
                                        return node.is("Softmax") && node.input(0)->made_by("TopK");
                                      };
                                      return plan.context.source && std::ranges::any_of(*model.graph, weighs);
                                    },
                                    pack, [] { return Words{pack_experts_rule}; }};

}  // namespace onnxsmith
