#include <algorithm>
#include <cmath>

#include "analysis/data_flow.h"
#include "analysis/masks.h"
#include "ops/traits.h"
#include "passes/quantize/whole_graph.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

bool carries_fill(const Node& node) {
  return node.outputs().size() == 1 && node.output()->type() == ElementType::Float &&
         (only_moves_data(node) || node.is_any({"Add", "Sub", "Mul", "Where", "Min", "Max", "Trilu", "Pad", "Clip"}));
}

/// The values from which a Softmax's input is made by such nodes alone.
ValueSet sources_of(const Node& softmax) {
  ValueSet sources;
  for (Values pending{softmax.input(0)}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value && value->type() == ElementType::Float && sources.insert(value).second && value->producer() &&
        carries_fill(*value->producer()))
      pending.append_range(value->producer()->inputs());
  }
  return sources;
}

/// As opposed to a mask, which starts as an input, a constant, or a conversion of integers. A large factor on it is a
/// temperature.
bool is_activation(const Value* value) {
  const Node* node = value->producer();
  while (node && (node->is("Sub") || (only_moves_data(*node) && !node->is("Concat"))))
    node = node->input(node->is("Sub") && node->input(0)->constant() ? 1 : 0)->producer();
  return node && !node->is_any({"Cast", "Where", "Trilu", "ConstantOfShape", "Concat", "Mul"});
}

/// Other readers of a mask keep the old one.
class FillShrinker {
 public:
  FillShrinker(Rewriter& rewriter, double fill) : rewriter_(rewriter), fill_(fill) {}

  Value* shrunk(Value* value, int depth = 0) {
    if (!value || value->type() != ElementType::Float) return value;
    if (const auto known = done_.find(value); known != done_.end()) return known->second;
    return done_[value] = value->constant() ? shrunk_constant(value) : shrunk_result(value, depth);
  }

 private:
  Value* shrunk_constant(Value* value) {
    std::vector<double> numbers = value->constant()->doubles();
    const auto is_fill = [](double each) { return std::abs(each) >= -masking_bias; };
    if (std::ranges::none_of(numbers, is_fill)) return value;
    for (double& number : numbers) number = is_fill(number) ? std::copysign(fill_, number) : number;
    return rewriter_.constant(Tensor::from_doubles(ElementType::Float, value->constant()->dims(), numbers));
  }

  Value* shrunk_result(Value* value, int depth) {
    constexpr int deepest = 32;
    const Node* node = value->producer();
    if (!node || depth > deepest || !carries_fill(*node)) return value;
    if (node->is("Mul") && std::ranges::any_of(node->inputs(), is_activation)) return value;
    Values inputs = node->inputs();
    for (Value*& input : inputs) input = shrunk(input, depth + 1);
    if (inputs == node->inputs()) return value;
    Value* result = rewriter_.emit(node->kind(), inputs, node->attributes);
    result->producer()->name = node->name;
    return result;
  }

  Rewriter& rewriter_;
  double fill_;
  std::unordered_map<const Value*, Value*> done_;
};

}  // namespace

void shrink_mask_fills(Rewriter& rewriter, const Ranges& ranges) {
  double peak = 0;
  for (const Node& node : *rewriter.model().graph) {
    for (const Value* source : node.is("Softmax") ? sources_of(node) : ValueSet{}) {
      const bool is_score = ranges.peaks.contains(source) && ranges.peaks.at(source) < -masking_bias &&
                            source->facts.shape == node.input(0)->facts.shape;
      if (is_score) peak = std::max(peak, ranges.peaks.at(source));
    }
  }
  // A hidden key may have the highest score, and the others the lowest. exp(-16) is less than one level.
  constexpr double margin = 16;
  FillShrinker shrinker(rewriter, std::ceil(2.5 * peak + margin));
  edit_each_node(rewriter, mask_fill_rule, Exactness::Rounding, [&](Node& node) {
    if (!node.is("Softmax") || node.graph().owner() || !rewriter.is_enabled(mask_fill_rule)) return false;
    Value* scores = shrinker.shrunk(node.input(0));
    if (scores == node.input(0)) return false;
    rewriter.assume("each query sees at least one key");
    return rewriter.set_input(node, 0, scores);
  });
}

}  // namespace onnxsmith
