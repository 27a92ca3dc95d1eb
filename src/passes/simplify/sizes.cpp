// Removes shape arithmetic by what inference knows of its results, however it was spelled.

#include <algorithm>

#include "base/hash.h"
#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

bool fold_known_sizes(Node& node, Rewriter& rewriter) {
  bool changed = false;
  for (Value* output : node.outputs()) {
    const auto values = output && !output->uses().empty() ? constant_ints(output) : std::nullopt;
    if (!values || node.is("Constant")) continue;
    const Tensor tensor = Tensor::from_integers(output->type(), output->facts.static_shape().value(), *values);
    changed = rewriter.replace(output, rewriter.constant(tensor));
  }
  return changed;
}

/// The first value of each graph that has given contents, and the first that has a given shape.
class EarliestValues {
 public:
  void clear() { values_.clear(); }

  bool reuse(Node& node, Rewriter& rewriter) {
    if (values_.empty()) {
      for (Value* input : rewriter.model().graph->inputs()) earliest(input, false);
    }
    for (Value* output : node.outputs()) {
      if (!output || output->uses().empty()) continue;
      earliest(output, false);
      if (Value* same = earliest(output, true); same != output) return rewriter.replace(output, same);
    }
    // Measuring an earlier tensor leaves the later one free to be fused away.
    if (!node.is("Shape") && !node.is("Size")) return false;
    Value* measured = earliest(node.input(0), false);
    return measured != node.input(0) && rewriter.set_input(node, 0, measured);
  }

 private:
  Value* earliest(Value* value, bool by_contents) {
    const Facts& facts = value->facts;
    if (!facts.shape || (by_contents && !facts.contents)) return value;
    uint64_t hash =
        hash_mix(std::hash<const Graph*>{}(&value->graph()), by_contents ? static_cast<uint64_t>(facts.type) : 0);
    for (const Dim dim : *facts.shape) hash = hash_mix(hash, dim.hash());
    for (const Dim dim : by_contents ? *facts.contents : Dims{}) hash = hash_mix(hash, dim.hash());
    Value*& known = values_[hash];
    const bool is_usable = known && &known->graph() == &value->graph() &&
                           !(known->producer() && known->producer()->is_erased()) && !known->constant() &&
                           (by_contents ? known->facts == facts : known->facts.shape == facts.shape);
    // Only the node being visited is sure to come after all that were recorded.
    if (!is_usable && (!known || !known->producer() || known->producer()->is_erased())) known = value;
    return is_usable ? known : value;
  }

  std::unordered_map<uint64_t, Value*> values_;
};

bool pin_reshape_target(Node& node, Rewriter& rewriter) {
  const auto& from = node.input(0)->facts.shape;
  const auto& to = node.output()->facts.shape;
  if (node.input(1)->constant() || !to) return false;
  const auto target = constant_reshape_target(from.value_or(Dims{}), *to, inferred_axis(node));
  return target && rewriter.replace(node.output(), rewriter.emit("Reshape", {node.input(0), rewriter.ints(*target)}));
}

bool pin_expand_target(Node& node, Rewriter& rewriter) {
  const auto& from = node.input(0)->facts.shape;
  if (node.input(1)->constant() || !from || !node.output()->facts.shape) return false;
  Dims target = *node.output()->facts.shape;
  for (size_t back = 1; back <= from->size(); ++back) {
    if (Dim& dim = target[target.size() - back]; dim == (*from)[from->size() - back]) dim = 1;
  }
  const auto sizes = constants(target);
  return sizes && rewriter.set_input(node, 1, rewriter.ints(*sizes));
}

/// Unsqueeze(Gather(vector, i)) is Gather(vector, [i]).
bool gather_as_vector(Node& node, Rewriter& rewriter) {
  const Node* gather = sole_producer(node.input(0), "Gather");
  if (!gather || gather->input(0)->rank() != 1 || gather->input(1)->rank() != 0 || node.output()->rank() != 1)
    return false;
  const auto index = constant_ints(gather->input(1));
  return index && rewriter.replace(node.output(), rewriter.emit("Gather", {gather->input(0), rewriter.ints(*index)}));
}

/// A tensor that is only measured need not be computed.
bool skip_measured_tensor(Node& node, Rewriter& rewriter) {
  const Node* producer = node.input(0)->producer();
  const auto is_only_measured = [](const Value* output) {
    return !output || std::ranges::all_of(output->uses(), [](Use use) { return only_measures(*use.node); });
  };
  return producer && std::ranges::all_of(producer->outputs(), is_only_measured) &&
         measure_elsewhere(node, producer->inputs(), rewriter);
}

/// Exporters put a 1 in the place of each -1 of an Expand target with a Where, whose outcome is known.
bool decide_size_choice(Node& node, Rewriter& rewriter) {
  const Facts& facts = node.output()->facts;
  if (!node.input(0)->constant() || !facts.contents || facts.rank() != 1 || facts.type != ElementType::Int64)
    return false;
  const auto is_simple = [](Dim size) { return size.is_constant() || size.is_input_size(); };
  Value* sizes =
      std::ranges::all_of(*facts.contents, is_simple) ? LayoutEmitter(rewriter, {}).sizes(*facts.contents) : nullptr;
  return sizes && rewriter.replace(node.output(), sizes);
}

}  // namespace

Rules size_rules() {
  using enum Exactness;
  const auto earliest = std::make_shared<EarliestValues>();
  return {
      {"fold-sizes", {}, Exact, fold_known_sizes},
      {"fold-sizes", {"Reshape"}, Exact, pin_reshape_target},
      {"fold-sizes", {"Expand"}, Exact, pin_expand_target},
      {"reuse-sizes",
       {},
       Exact,
       [earliest](Node& node, Rewriter& rewriter) { return earliest->reuse(node, rewriter); },
       [earliest] { earliest->clear(); }},
      {"reuse-sizes", {"Unsqueeze"}, Exact, gather_as_vector},
      {"reuse-sizes", {"Shape", "Size"}, Exact, skip_measured_tensor},
      {"fold-sizes", {"Where"}, Exact, decide_size_choice},
  };
}

}  // namespace onnxsmith
