#include "compile/npu/npu_result.h"

#include <algorithm>

#include "base/text.h"

namespace onnxsmith {

NpuFit fit_of(const Model& model, const NpuLimits& limits, const std::vector<Misfit>& more) {
  NpuFit fit{std::string(limits.chip.name)};
  if (model.opset() > limits.chip.last_opset)
    fit.misfits.push_back({"model", Misfit::Effect::Fails,
                           text("its opset is {}, and the limit is {}", model.opset(), limits.chip.last_opset)});
  for (const auto& misfits : {limits.misfits_of(model), more}) {
    for (const auto& [node, effect, reason] : misfits)
      fit.misfits.push_back({node->describe(), effect, reason, node->kind()});
  }
  for_each_node(*model.graph, [&](const Node& node) {
    fit.tensors_above_rank +=
        std::ranges::count_if(node.outputs(), [](const Value* output) { return output && output->rank() > npu_rank; });
    if (!node.is("Transpose")) return;
    ++fit.transposes;
    const Facts& moved = node.output()->facts;
    if (moved.shape && is_known(moved.type))
      fit.bytes_moved += packed_size(moved.type, largest_size(product(*moved.shape), limits.sets).value_or(0));
  });
  return fit;
}

std::string why_sizes_are_open(const Graph& graph, const NpuLimits& limits) {
  for (const Value* input : graph.inputs()) {
    const auto is_open = [&](Dim dim) { return limits.largest(dim) == INT64_MAX; };
    if (!input->facts.shape || std::ranges::any_of(*input->facts.shape, is_open))
      return text("the NPU needs static shapes, and '{}' is {}; pin it with --shape or --dim", input->name,
                  to_string(declare_tensor(input->type(), input->facts.shape)));
  }
  return "";
}

}  // namespace onnxsmith
