// OpenVINO adds the first channel's bias to all channels when it folds a bias into the QuantizeLinear after it.
// It does so if it also reads the convolution's shape, to learn an open height or width.
// After a Mul it folds correctly, and a factor of 2 in both the numbers and the scale changes no level.

#include <algorithm>
#include <ranges>

#include "compile/compilation.h"
#include "ops/operands.h"
#include "rewrite/builder.h"

namespace onnxsmith {
namespace {

constexpr const char* rule = "shield-biases";

/// The result of a convolution of open size, after any arithmetic with constants.
bool is_at_risk(const Value* value) {
  for (const Node* node = value->producer(); node; node = value->producer()) {
    if (node->is_any({"Conv", "ConvTranspose"})) {
      return !value->facts.shape || !std::ranges::all_of(*value->facts.shape | std::views::drop(2), &Dim::is_constant);
    }
    if (!node->is_any({"Add", "Div", "Mul", "Sub"}) || std::ranges::none_of(node->inputs(), &Value::constant)) break;
    value = node->input(node->input(0)->constant() ? 1 : 0);
  }
  return false;
}

bool shield_bias(Node& rounding, Rewriter& rewriter) {
  // OpenVINO pulls the rounding up through these.
  std::vector<Node*> steps{&rounding};
  const auto before = [&] { return steps.back()->input(0); };
  while (before()->only_reader() && before()->producer() && before()->producer()->is_any({"Clip", "Relu", "Transpose"}))
    steps.push_back(before()->producer());
  Value* sum = before();
  if (!sum->only_reader() || sum->made_by("Mul") || !is_at_risk(sum)) return false;
  std::vector<std::tuple<Node*, size_t, double>> limits;
  for (Node* step : steps) {
    for (const size_t i : {1, 2}) {
      if (!step->input(i) || (step == &rounding && i == 2)) continue;
      const auto limit = constant_scalar(step->input(i));
      if (!limit) return false;
      limits.emplace_back(step, i, *limit);
    }
  }
  const Builder b(rewriter);
  rewriter.move_to(*steps.back());
  for (const auto& [step, i, limit] : limits) rewriter.set_input(*step, i, b.number(sum, 2 * limit));
  return rewriter.set_input(*steps.back(), 0, b("Mul", {sum, b.number(sum, 2)}));
}

}  // namespace

extern const Pass shield_biases_pass{
    rule, "keep the runtime from mixing up the biases of a quantized convolution",
    [](const Plan& plan, const Model&) { return plan.quantize && plan.target.faults.mixes_up_biases; },
    [](Compilation& work) { apply_rules(work.rewriter, {{rule, {"QuantizeLinear"}, Exactness::Exact, shield_bias}}); },
    [] { return Words{rule}; }};

}  // namespace onnxsmith
