#include <algorithm>

#include "passes/quantize/int8_writer.h"

namespace onnxsmith {
namespace {

/// A wide row of these reaches the Gelu's floor, whatever the scale of the model's inputs.
bool is_feed_forward(const Value* x) {
  constexpr int64_t narrowest = 1024;
  constexpr int most_steps = 7;
  if (x->rank() < 1 || x->facts.shape->back().lowest() < narrowest) return false;
  for (int step = 0; step < most_steps && x && x->producer(); ++step, x = x->producer()->input(0)) {
    if (x->producer()->kind().ends_with("Normalization")) return true;
  }
  return false;
}

/// The lowest number that a value's operator can give, where that is near zero.
std::optional<float> floor_of(const Value* x) {
  const Node* node = x->producer();
  if (node && node->is_any({"Relu", "Sigmoid", "Softmax"})) return 0;
  const bool is_gelu =
      node && node->is_any({"Gelu", "com.microsoft::Gelu", "com.microsoft::BiasGelu", "com.microsoft::FastGelu"});
  return is_gelu && is_feed_forward(x) ? std::optional(-0.171F) : std::nullopt;
}

}  // namespace

Value* RowQuantizer::zeros_like(Value* scales, Value* zero) {
  const auto known = std::ranges::find_if(zeros_, [&](const Value* each) {
    return &each->graph() == &scales->graph() && each->producer()->input(0) == zero && same_shape(each, scales);
  });
  return known != zeros_.end() ? *known : zeros_.emplace_back(b_("Expand", {zero, b_("Shape", {scales})}));
}

RowLevels RowQuantizer::levels_of(Value* x) {
  constexpr int64_t axes_as_input = 18;
  constexpr double top = 255;
  // For a row of zeros.
  constexpr double least_scale = 1e-30;
  const auto key = std::pair(x, &rewriter_.position().graph());
  if (const auto known = done_.find(key); known != done_.end()) return known->second;

  // The kernel has one zero point for all rows. Above a floor it can lie low, which gives more levels and saves a pass.
  const auto floor = floor_of(x);
  const double zero = floor ? (*floor < 0 ? 24 : 0) : 128;
  // ONNX Runtime ignores a negative axis of an empty tensor.
  const int64_t axis = x->rank() > 0 ? x->rank() - 1 : -1;
  const auto extreme = [&](const char* kind, double levels) {
    return b_("Mul", {emit_with_axes(rewriter_, kind, x, {axis}, axes_as_input), b_.number(x, 1 / levels)});
  };
  Values candidates{extreme("ReduceMax", top - zero)};
  if (!floor) candidates.push_back(extreme("ReduceMin", -zero));
  candidates.push_back(b_.number(x, floor && *floor < 0 ? -*floor / zero : least_scale));
  RowLevels rows{.scales = b_("Max", candidates), .zero = rewriter_.scalar(ElementType::Uint8, zero)};

  const auto width = x->rank() >= 2 ? x->facts.shape->back().constant() : std::nullopt;
  if (rewriter_.opset() >= row_quantize_opset && width) {
    rows.levels = b_("QuantizeLinear", {x, rows.scales, zeros_like(rows.scales, rows.zero)},
                     {Attribute::of_int("axis", axis), Attribute::of_int("block_size", *width)});
  } else {
    rows.levels = b_("QuantizeLinear", {b_("Div", {x, rows.scales}), b_.number(x, 1), rows.zero});
  }
  return done_[key] = rows;
}

}  // namespace onnxsmith
