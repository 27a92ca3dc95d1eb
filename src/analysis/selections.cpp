#include "analysis/selections.h"

#include "ops/traits.h"

namespace onnxsmith {
namespace {

/// Inside a function, types are not known yet.
bool takes_scores(const Node& node) { return is_float(node.input(0)->type()) || !is_known(node.input(0)->type()); }

void add_thresholds(const Value* mask, std::unordered_set<const Node*>& seen, std::unordered_set<const Node*>& found) {
  for (std::vector pending{mask}; !pending.empty();) {
    const Node* node = pending.back() ? pending.back()->producer() : nullptr;
    pending.pop_back();
    if (!node || !seen.insert(node).second) continue;
    if (node->is_any({"Greater", "GreaterOrEqual", "Less", "LessOrEqual"})) {
      if (takes_scores(*node)) found.insert(node);
    } else if (node->is_any({"And", "Concat", "Mul", "Or"})) {
      pending.append_range(node->inputs());
    } else if (only_moves_data(*node) || node->is_any({"Cast", "Not", "ReduceMax", "ReduceMin"})) {
      pending.push_back(node->input(0));
    }
  }
}

void add_roundings(const Node& suppression, std::unordered_set<const Node*>& seen,
                   std::unordered_set<const Node*>& found) {
  for (std::vector pending{&suppression}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(&node).second || node.is_any({"Shape", "Size"})) continue;
    const bool truncates = node.is("Cast") && is_integer(node.output()->type());
    if ((truncates || node.is_any({"Ceil", "Floor", "Round"})) && is_float(node.input(0)->type())) found.insert(&node);
    if (&node == &node.graph().sink() && node.graph().owner()) pending.push_back(node.graph().owner());
    for (const Value* output : node.outputs()) {
      for (const Use use : output ? output->uses() : std::span<const Use>()) pending.push_back(use.node);
    }
  }
}

}  // namespace

bool is_router(const Node& node) {
  if (!node.is("TopK") || node.input(0)->rank() != 2 || node.int_or("axis", -1) != -1) return false;
  std::unordered_set<const Node*> seen;
  for (std::vector<const Value*> pending{node.output(1)}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || is_float(value->type())) continue;
    for (const Use use : value->uses()) {
      if (use.node->is("Split") && use.index == 1) return true;
      if (seen.insert(use.node).second) pending.append_range(use.node->outputs());
    }
  }
  return false;
}

const Node* dispatch_to(const Node& product) {
  const Value* rows = product.input(0);
  while (rows->made_by("Cast")) rows = rows->producer()->input(0);
  const Node* split = rows->made_by("Split");
  if (!split || split->int_or("axis", 0) != 0 || !split->input(1) || split->input(1)->constant()) return nullptr;
  const Node* outer = dispatch_to(*split);
  return outer ? outer : split;
}

std::unordered_set<const Node*> find_selections(const Model& model) {
  std::unordered_set<const Node*> found;
  std::unordered_set<const Node*> seen;
  std::unordered_set<const Node*> downstream;
  std::vector<const Node*> classes;
  for_each_node(model, [&](const Node& node) {
    // The best scores alone change smoothly.
    const bool ranks = node.is("TopK") && takes_scores(node) && node.has_used_extra_outputs();
    if (node.is("NonMaxSuppression") || ranks) found.insert(&node);
    if (node.is("NonMaxSuppression")) add_roundings(node, downstream, found);
    if (node.is_any({"NonZero", "Compress"})) add_thresholds(node.inputs().back(), seen, found);
    if (node.is_any({"ArgMax", "ArgMin"}) && takes_scores(node)) classes.push_back(&node);
  });
  if (!found.empty()) found.insert_range(classes);
  for (const Value* output : model.graph->outputs()) {
    while (output->producer() &&
           (output->made_by("Cast") || (only_moves_data(*output->producer()) && !output->made_by("Concat"))))
      output = output->producer()->input(0);
    if (output->made_by("Sigmoid") && output->rank() > 2) found.insert(output->producer());
  }
  return found;
}

}  // namespace onnxsmith
