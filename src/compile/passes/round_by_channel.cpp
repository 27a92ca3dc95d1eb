// OpenVINO adds the first channel's bias to all channels if it folds a bias into a QuantizeLinear with one scale.
// It does so when the convolution has a second reader, and adds such a reader itself to learn an open height or width.
// With a scale for each channel it folds correctly, provided that the scales are not all equal.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compile/compilation.h"
#include "ops/operands.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

constexpr const char* rule = "round-by-channel";

/// Where the channels of a convolution that is at risk lie in `value`, if OpenVINO can pull the rounding up to it.
std::optional<int64_t> channels_at_risk(const Value& value, int steps = 8) {
  const Node* node = value.producer();
  if (!node || value.rank() < 3 || steps == 0) return std::nullopt;
  if (node->is_any({"Conv", "ConvTranspose"})) {
    const bool is_static = std::ranges::all_of(*value.facts.shape | std::views::drop(2), &Dim::is_constant);
    return is_static && value.only_reader() ? std::nullopt : std::optional<int64_t>(1);
  }
  const bool shifts =
      node->is_any({"Add", "Div", "Mul", "Sub"}) && std::ranges::any_of(node->inputs(), &Value::constant);
  if (!shifts && !node->is_any({"Clip", "Relu", "Transpose"})) return std::nullopt;
  const Value& before = *node->input(shifts && node->input(0)->constant() ? 1 : 0);
  const auto axis = before.rank() == value.rank() ? channels_at_risk(before, steps - 1) : std::nullopt;
  if (!axis || !node->is("Transpose")) return axis;
  const Ints order = transpose_permutation(*node).value();
  return std::ranges::find(order, *axis) - order.begin();
}

bool round_by_channel(Node& rounding, Rewriter& rewriter) {
  const Value* zero = rounding.input(2);
  const auto scale = constant_scalar(rounding.input(1));
  const auto axis = scale && constant_scalar(zero) ? channels_at_risk(*rounding.input(0)) : std::nullopt;
  const int64_t channels = axis ? (*rounding.input(0)->facts.shape)[*axis].constant().value_or(0) : 0;
  if (channels < 2) return false;
  std::vector<double> scales(channels, *scale);
  // Enough for the range of levels to differ in fp32, and too little to move a result.
  scales[0] *= 1 + 1e-6;
  const std::vector<double> zeros(channels, constant_scalar(zero).value());
  rounding.attributes = {Attribute::of_int("axis", axis.value())};
  rewriter.set_input(rounding, 1, rewriter.constant(Tensor::from_doubles(ElementType::Float, {channels}, scales)));
  return rewriter.set_input(rounding, 2, rewriter.constant(Tensor::from_doubles(zero->type(), {channels}, zeros)));
}

}  // namespace

extern const Pass round_by_channel_pass{
    rule, "keep the runtime from mixing up the biases of a quantized convolution",
    [](const Plan& plan, const Model&) { return plan.quantize && plan.target.mixes_up_biases; },
    [](Compilation& work) {
      apply_rules(work.rewriter, {{rule, {"QuantizeLinear"}, Exactness::Exact, round_by_channel}});
    },
    [] { return Words{rule}; }};

}  // namespace onnxsmith
