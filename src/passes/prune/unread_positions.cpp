#include "passes/prune/unread_positions.h"

#include <algorithm>
#include <map>

#include "analysis/demand.h"
#include "ops/private_ops.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

/// The positions of the pick, along any axis of any value. The axis stays.
Value* emit_pick(Rewriter& rewriter, const Pick& pick, Value* x, int64_t axis) {
  if (pick.cut) return emit_slice(rewriter, x, {{axis, pick.cut->start, pick.cut->end, pick.cut->step}});
  return rewriter.emit("Gather", {x, rewriter.ints(constant_ints(pick.node->input(1)).value())},
                       {Attribute::of_int("axis", axis)});
}

using Copies = std::vector<std::pair<const Node*, Node*>>;

/// Builds the work again on the picked positions.
bool rebuild(Rewriter& rewriter, const Pick& pick, const std::vector<PartlyRead>& work, Copies& copies) {
  std::unordered_map<const Value*, Value*> rebuilt;
  std::map<std::pair<const Value*, int64_t>, Value*> picked;
  for (const auto& [node, axes] : work) {
    Values inputs = node->inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto axis = axes[i];
      if (!axis) continue;
      Value*& part = rebuilt.contains(inputs[i]) ? rebuilt[inputs[i]] : picked[{inputs[i], *axis}];
      if (!part) part = emit_pick(rewriter, pick, inputs[i], *axis);
      inputs[i] = part;
    }
    Node& copy = rewriter.emit_node(node->kind(), inputs, node->attributes);
    copies.emplace_back(node, &copy);
    copy.name = node->name;
    copy.extras = node->extras;
    // It holds less than the original's value of that name.
    if (!node->output()->name.empty()) copy.output()->name = node->output()->name + "_picked";
    rebuilt[node->output()] = copy.output();
  }
  Value* result = rebuilt.at(pick.node->input(0));
  if (!pick.cut) {
    const Tensor first = Tensor::filled(ElementType::Int64, pick.node->input(1)->constant()->dims(), 0);
    result = rewriter.emit("Gather", {result, rewriter.constant(first)}, pick.node->attributes);
  }
  return rewriter.replace(pick.node->output(), result);
}

}  // namespace

bool skip_unread_positions(Rewriter& rewriter) {
  // Anything else costs about as much as picking from its inputs.
  const auto multiplies = [](const PartlyRead& each) { return each.node->is_any({"MatMul", op::attention}); };
  Copies copies;
  edit_each_node(rewriter, unread_positions_rule, Exactness::Rounding, [&](Node& node) {
    const auto pick = Pick::of(node);
    const std::vector<PartlyRead> work = pick ? work_behind(*pick) : std::vector<PartlyRead>{};
    return pick && std::ranges::any_of(work, multiplies) && rebuild(rewriter, *pick, work, copies);
  });
  // An edit gives every new node the lineage of all the old ones.
  for (const auto& [original, copy] : copies) copy->lineage = original->lineage;
  return !copies.empty();
}

}  // namespace onnxsmith
