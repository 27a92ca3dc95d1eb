#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "analysis/input_usage.h"
#include "analysis/masks.h"
#include "ops/traits.h"
#include "passes/device/device.h"
#include "rewrite/match.h"
#include "target/kernel_registry.h"
#include "target/placement.h"

namespace onnxsmith {
namespace {

using enum ElementType;

/// fp32 holds every integer up to this.
constexpr double exact_in_fp32 = 1 << 24;
/// What sizes and positions are taken to stay below, so that fp32 holds the sum of two.
constexpr double ordinary = exact_in_fp32 / 2;

double bound_along(Dim extent) { return std::max(ordinary, static_cast<double>(extent.constant().value_or(0))); }

/// Of the number of its elements.
double bound_of_count(const Value& tensor) {
  if (!tensor.facts.shape) return HUGE_VAL;
  return std::ranges::fold_left(*tensor.facts.shape, 1.0, [](double count, Dim each) {
    return count * std::max(1.0, each.is_constant() ? static_cast<double>(*each.constant()) : ordinary);
  });
}

/// The value and what is made of it by the readers for which `passes_on` holds.
ValueSet spread_of(const Value& value, const std::function<bool(Use)>& passes_on) {
  ValueSet seen;
  for (std::vector<const Value*> pending{&value}; !pending.empty();) {
    const Value* each = pending.back();
    pending.pop_back();
    if (!each || !seen.insert(each).second) continue;
    for (const Use use : each->uses()) {
      if (passes_on(use)) pending.append_range(use.node->outputs());
    }
  }
  return seen;
}

bool has_use(const ValueSet& values, const std::function<bool(Use)>& test) {
  return std::ranges::any_of(values, [&](const Value* each) { return std::ranges::any_of(each->uses(), test); });
}

bool moves(Use use) { return use.node->is_any({"Cast", "Concat"}) || (use.index == 0 && only_moves_data(*use.node)); }

/// What is true of all numbers of the result is then true of all those of the input.
bool keeps_all(Use use) {
  return use.node->is_any({"Cast", "Concat"}) ||
         (use.index == 0 &&
          use.node->is_any({"Expand", "Flatten", "Identity", "Reshape", "Squeeze", "Tile", "Transpose", "Unsqueeze"}));
}

bool is_fill(const Value* value) { return std::abs(uniform_value(value).value_or(0)) >= -masking_bias; }

/// Sines and cosines of it turn other tensors.
bool is_rotary_position(const Value& input) {
  const auto scales = [](Use use) { return keeps_all(use) || use.node->is_any({"Mul", "MatMul"}); };
  const auto turns = [](Use use) {
    return op_type_of(use.node->kind()) == "RotaryEmbedding" ||
           (use.node->is("Mul") && !use.node->input(1 - use.index)->constant());
  };
  const auto keeps = [&](Use use) { return moves(use) || (use.node->is("Mul") && !turns(use)); };
  return std::ranges::all_of(std::array{"Sin", "Cos"}, [&](const char* kind) {
    return has_use(spread_of(input, scales), [&](Use use) {
      return use.node->is(kind) && has_use(spread_of(*use.node->output(), keeps), turns);
    });
  });
}

/// Unscaled, and without being compared with itself, it decides where a fill goes, or counts the keys of an attention.
bool is_attention_mask(const Value& input) {
  const ValueSet spread = spread_of(input, [](Use use) {
    return moves(use) || use.node->is_any({"Add", "And", "Equal", "Not", "ReduceSum", "Sub"});
  });
  const auto meets_itself = [&](Use use) {
    return use.node->is_any({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Sub"}) &&
           spread.contains(use.node->input(1 - use.index));
  };
  const auto hides = [](Use use) {
    const Node& node = *use.node;
    const bool chooses = node.is("Mul") || (node.is("Where") && use.index == 0);
    return (chooses && std::ranges::any_of(node.inputs(), is_fill)) || (is_fused_attention(node) && use.index > 2);
  };
  return usage_of(input).is_mask && has_use(spread, hides) && !has_use(spread, meets_itself);
}

/// An input's numbers may be anything, such as times in milliseconds, unless their use shows otherwise.
double bound_of_input(const Value& input) {
  const auto stays_whole = [](Use use) {
    return keeps_all(use) && use.node->output() && is_integer(use.node->output()->type());
  };
  double bound = 0;
  for (const Value* each : spread_of(input, stays_whole)) {
    for (const Use use : each->uses()) {
      // A branch may be taken only for small numbers.
      if (!use.node->graph().owner()) bound = std::max(bound, indexed_extent(use).transform(bound_along).value_or(0));
    }
  }
  if (bound > 0) return bound;
  return is_attention_mask(input) ? 1 : (is_rotary_position(input) ? ordinary : HUGE_VAL);
}

class Narrower {
 public:
  Narrower(Rewriter& rewriter, const Target& target)
      : rewriter_(rewriter), target_(target), sizes_(host_sizes(rewriter.model())) {
    const Graph& graph = *rewriter.model().graph;
    for (const Value* input : graph.inputs()) {
      if (input->type() == Int64) bounds_[input] = bound_of_input(*input);
    }
    for (const Node& node : graph) {
      // The first result of a TopK holds elements, and the second their places.
      for (const Value* output : node.outputs() | std::views::drop(node.is("TopK") ? 1 : 0)) {
        if (output && (output->type() == Int64 || is_float(output->type()))) bounds_[output] = bound_of_result(node);
      }
    }
  }

  /// Starts where integers turn into something else.
  bool narrow(Node& node) {
    if (!node.output() || node.output()->type() == Int64 || sizes_.contains(node.output())) return false;
    const bool looks_up = node.is_any({"Gather", "GatherElements"}) && node.input(1)->producer();
    if (!looks_up && has_kernel(target_, node, rewriter_.opset())) return false;
    const auto operands = looks_up ? std::vector<size_t>{1} : computed_operands(node, rewriter_.model().opsets);
    // A valid index fits, even if the numbers that it is computed from do not.
    const auto can_narrow = [&](size_t i) {
      return node.input(i)->type() == Int64 &&
             (fits(node.input(i)) || (looks_up && keeps_low_bits(*node.input(i)->producer())));
    };
    if (operands.empty() || !std::ranges::all_of(operands, can_narrow) ||
        !has_kernel(target_, node, rewriter_.opset(), Int64, Int32))
      return false;
    Values inputs = node.inputs();
    for (const size_t i : operands) inputs[i] = narrowed(inputs[i], 0);
    rewriter_.assume(narrow_integers_assumption);
    if (node.is("Cast") && node.output()->type() == Int32) return rewriter_.replace(node.output(), inputs[0]);
    for (const size_t i : operands) rewriter_.set_input(node, i, inputs[i]);
    return true;
  }

 private:
  double bound_of(const Value* value) const {
    if (const Tensor* stored = value->constant()) {
      // Weights are not read for this.
      constexpr int64_t most_floats = 1024;
      if (!is_integer(stored->type()) && (!is_float(stored->type()) || stored->count() > most_floats)) return HUGE_VAL;
      return std::ranges::fold_left(stored->doubles(), 0.0,
                                    [](double most, double each) { return std::max(most, std::abs(each)); });
    }
    return bounds_.contains(value) ? bounds_.at(value) : HUGE_VAL;
  }

  bool fits(const Value* value) const { return bound_of(value) <= INT32_MAX; }

  static bool has_int32_form(const Node& node) {
    return only_moves_data(node) ||
           node.is_any({"Abs", "Add", "Clip", "CumSum", "Div", "Max", "Min", "Mul", "Neg", "Pad", "Range", "ReduceMax",
                        "ReduceMin", "ReduceSum", "Sub", "Trilu", "Where"});
  }

  /// Its result in int32 has the low bits of that in int64, even if the operands have lost their high bits.
  bool keeps_low_bits(const Node& node) const {
    const auto is_whole = [&](size_t i) { return !node.input(i)->constant() || fits(node.input(i)); };
    return (only_moves_data(node) || node.is_any({"Add", "Mul", "Neg", "Sub", "Where"})) &&
           std::ranges::all_of(computed_operands(node, rewriter_.model().opsets), is_whole);
  }

  double bound_of_result(const Node& node) const {
    if (node.is_any({"ArgMax", "ArgMin", "NonZero", "Shape", "TopK"})) {
      return std::ranges::fold_left(node.input(0)->facts.shape.value_or(Dims{}), ordinary,
                                    [](double most, Dim each) { return std::max(most, bound_along(each)); });
    }
    if (const Node* shape = node.is("ReduceProd") ? node.input(0)->producer() : nullptr; shape && shape->is("Shape"))
      return bound_of_count(*shape->input(0));
    if (node.is("ConstantOfShape")) return std::abs(uniform_value(node.output()).value_or(HUGE_VAL));
    if (node.is("Cast")) {
      const ElementType from = node.input(0)->type();
      if (from == Bool) return 1;
      const bool is_narrow = is_integer(from) && bits_of(from) <= 32 && from != Uint32;
      return is_narrow ? std::min<double>(std::exp2(bits_of(from)), INT32_MAX) : bound_of(node.input(0));
    }
    if (node.is_any({"Ceil", "Floor", "Round", "Sqrt"})) return bound_of(node.input(0)) + 1;
    // That of the smallest double.
    if (node.is("Log")) return 745;
    if (node.is("Mod")) return bound_of(node.input(1));
    if (!has_int32_form(node)) return HUGE_VAL;
    const auto bounds = computed_operands(node, rewriter_.model().opsets) |
                        std::views::transform([&](size_t i) { return bound_of(node.input(i)); }) |
                        std::ranges::to<std::vector>();
    if (bounds.empty() || std::ranges::max(bounds) > INT32_MAX) return HUGE_VAL;
    if (node.is_any({"Add", "Sub"})) return bounds[0] + bounds[1];
    if (node.is("Mul")) return bounds[0] * bounds[1];
    if (node.is("Div") && is_float(node.output()->type())) {
      const double divisor = std::abs(uniform_value(node.input(1)).value_or(0));
      return divisor > 0 ? bounds[0] / divisor : HUGE_VAL;
    }
    // The lowest int32 has no opposite.
    if (node.is_any({"Abs", "Div", "Neg"})) return std::ranges::max(bounds) + 1;
    return std::ranges::max(bounds) * (node.is_any({"CumSum", "ReduceSum"}) ? ordinary : 1);
  }

  /// The old nodes stay for any other readers, which may be on the CPU.
  Value* narrowed(Value* value, int depth) {
    if (const auto known = twins_.find(value); known != twins_.end()) return known->second;
    if (const Tensor* stored = value->constant())
      return rewriter_.constant(Tensor::from_doubles(Int32, stored->dims(), stored->doubles()));
    constexpr int deepest = 64;
    Node* node = depth < deepest && !sizes_.contains(value) ? value->producer() : nullptr;
    if (node && node->is("Cast") && (fits(value) || !is_float(node->input(0)->type())))
      return twins_[value] = emit_cast(rewriter_, node->input(0), Int32);
    const auto takes = [&](ElementType type) { return has_kernel(target_, *node, rewriter_.opset(), Int64, type); };
    if (!node || !has_int32_form(*node) || node->outputs().size() > 1 || !(fits(value) || keeps_low_bits(*node)) ||
        !(takes(Int32) || (only_moves_data(*node) && bound_of(value) <= exact_in_fp32 && takes(Float))))
      return twins_[value] = emit_cast(rewriter_, value, Int32);
    Values inputs = node->inputs();
    for (const size_t i : computed_operands(*node, rewriter_.model().opsets)) {
      inputs[i] = narrowed(inputs[i], depth + 1);
      if (!takes(Int32)) inputs[i] = emit_cast(rewriter_, inputs[i], Float);
    }
    Value* result = rewriter_.emit(node->kind(), inputs, node->attributes);
    result->facts.shape = value->facts.shape;
    // A failing check of sizes says by its name what was assumed.
    result->producer()->name = std::exchange(node->name, "");
    return twins_[value] = emit_cast(rewriter_, result, Int32);
  }

  Rewriter& rewriter_;
  const Target& target_;
  ValueSet sizes_;
  std::unordered_map<const Value*, double> bounds_;
  std::unordered_map<const Value*, Value*> twins_;
};

}  // namespace

void narrow_integers(Rewriter& rewriter, const Target& target) {
  if (target.registry().has_type("Add", Int64, target.runtime)) return;
  Narrower narrower(rewriter, target);
  edit_main_graph(rewriter, narrow_integers_rule, [&](Node& node) { return narrower.narrow(node); });
}

}  // namespace onnxsmith
