// The nodes between integer layers, on levels.

#include <algorithm>

#include "passes/quantize/int8_activations.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// Its results lie on the grid of its input.
bool keeps_grid(const Node& node) {
  if (node.is("MaxPool")) return !node.has_used_extra_outputs() && !node.output(1);
  if (node.is("Resize"))
    return node.string_or("mode", "nearest") != "cubic" && node.int_or("antialias", 0) == 0 &&
           node.string_or("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  if (node.is("Pad")) return !node.input(2) || constant_scalar(node.input(2)) == 0.0;
  if (node.is("DepthToSpace")) return true;
  return node.is_any({"Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Split"});
}

/// For a Mul or a Div by a positive number, which only changes the scale.
std::optional<std::pair<Value*, double>> as_scaling(const Node& node) {
  for (const size_t side : {1, 0}) {
    if (!node.is("Mul") && !(node.is("Div") && side == 1)) continue;
    const double factor = constant_scalar(node.input(side)).value_or(0);
    if (factor > 0 && std::isfinite(factor) && same_shape(node.input(1 - side), node.output()))
      return std::pair(node.input(1 - side), node.is("Div") ? 1 / factor : factor);
  }
  return std::nullopt;
}

float slope_of(const Node& gate) {
  if (gate.is("HardSwish")) return 1.0F / 6;
  return gate.float_or("alpha", gate.is("HardSigmoid") ? 0.2F : (gate.is("com.microsoft::QuickGelu") ? 1.702F : 1));
}

bool is_swish(const Node& node) { return node.is_any({"Swish", "com.microsoft::QuickGelu"}); }

class Writer {
 public:
  Writer(Node& node, Rewriter& rewriter, StaticActivations& activations, const QuantizeOptions& options)
      : node_(node), rewriter_(rewriter), b_(rewriter), activations_(activations), is_qdq_(options.is_standard) {}

  bool write() {
    if (keeps_grid(node_)) return move();
    if (const auto scaling = as_scaling(node_); scaling && !is_qdq_) {
      Levels levels = activations_.levels_of(scaling->first);
      levels.scale *= static_cast<float>(scaling->second);
      return activations_.replace(node_.output(), levels);
    }
    const auto grid = activations_.result_grid(node_);
    if (!grid) return false;
    std::vector<Levels> inputs;
    for (Value* input : data_inputs(node_)) inputs.push_back(activations_.levels_of(input));
    if (is_swish(node_) || (node_.is("HardSwish") && !is_qdq_))
      return activations_.finish(node_, apply("Mul", {inputs[0], gate(inputs[0])}, *grid), *grid);
    if (node_.is("HardSigmoid") && !is_qdq_) return activations_.replace(node_.output(), gate(inputs[0]));
    Attributes attributes = node_.attributes;
    // They are all 1, and the integer pool has no such attribute.
    std::erase_if(attributes, [](const Attribute& each) { return each.name == "dilations"; });
    return activations_.finish(node_, apply(node_.kind(), inputs, *grid, attributes), *grid);
  }

 private:
  /// A float result in the QDQ form, and else one on `grid`.
  Value* apply(const std::string& kind, const std::vector<Levels>& inputs, const Levels& grid,
               Attributes attributes = {}) {
    Values operands;
    for (const Levels& input : inputs)
      operands.append_range(is_qdq_ ? Values{activations_.dequantize(input)} : activations_.operands(input));
    if (is_qdq_) return b_(kind, operands, std::move(attributes));
    const Values result = activations_.operands(grid);
    operands.insert(kind == "Concat" ? operands.begin() : operands.end(), result.begin() + 1, result.end());
    return b_("com.microsoft::QLinear" + kind, operands, std::move(attributes));
  }

  /// The factor between 0 and 1 that a gate gives its input.
  Levels gate(Levels x) {
    Levels grid = activations_.grid_for({0, 1});
    x.scale *= slope_of(node_);
    if (is_swish(node_)) {
      Value* result = apply("Sigmoid", {x}, grid);
      if (is_qdq_) return activations_.quantize(result, grid);
      grid.value = activations_.note_rounded(result);
      return grid;
    }
    const Levels shift = activations_.levels_of(rewriter_.scalar(ElementType::Float, node_.float_or("beta", 0.5F)));
    const auto zero = static_cast<float>(grid.zero);
    grid.value = activations_.note_rounded(apply("Add", {x, shift}, grid), {zero, zero + 1 / grid.scale});
    return grid;
  }

  bool move() {
    Levels levels = activations_.levels_of(node_.input(0));
    Values inputs = node_.inputs();
    inputs[0] = is_qdq_ ? activations_.dequantize(levels) : levels.value;
    if (node_.is("Pad") && !is_qdq_) {
      inputs.resize(std::max<size_t>(inputs.size(), 3));
      inputs[2] = activations_.operands(levels)[2];
    }
    Node& moved = rewriter_.emit_node(node_.kind(), inputs, node_.attributes, node_.outputs().size());
    moved.name = node_.name;
    for (size_t i = 0; i < node_.outputs().size(); ++i) {
      if (!node_.output(i) || node_.output(i)->uses().empty()) continue;
      levels.value = moved.output(i);
      activations_.replace(node_.output(i), is_qdq_ ? activations_.quantize(moved.output(i), levels) : levels);
    }
    return true;
  }

  Node& node_;
  Rewriter& rewriter_;
  Builder b_;
  StaticActivations& activations_;
  bool is_qdq_;
};

}  // namespace

Values data_inputs(const Node& node) {
  if (const auto scaling = as_scaling(node)) return {scaling->first};
  return node.is_any({"Add", "Mul", "Concat"}) ? node.inputs() : Values{node.input(0)};
}

bool has_integer_form(const Node& node, const QuantizeOptions& options) {
  if (!node.output() || node.output()->type() != ElementType::Float || node.output()->rank() < 1) return false;
  // The CPU provider lacks some of these for signed levels.
  if (keeps_grid(node)) return options.is_standard || !options.has_signed_activations || !node.is("DepthToSpace");
  if (!options.takes(node)) return false;
  if (as_scaling(node)) return !options.is_standard;
  if (is_swish(node)) return options.is_standard ? slope_of(node) == 1 : slope_of(node) > 0;
  if (node.is_any({"HardSigmoid", "HardSwish"})) return slope_of(node) > 0;
  if (node.is("AveragePool"))
    return std::ranges::all_of(node.ints_or("dilations"), [](int64_t each) { return each == 1; }) &&
           node.int_or("ceil_mode", 0) == 0;
  // A small factor among large ones would lose all its digits, and a mask's fill would leave the data none.
  const auto is_fit = [&](const Value* input) {
    constexpr double largest_addend = 100;
    if (!input->constant()) return true;
    const Magnitude size = magnitude_of(*input->constant());
    return size.not_finite == 0 && size.peak <= largest_addend && (!node.is("Mul") || input->constant()->count() == 1);
  };
  return node.is_any({"Add", "Mul", "Concat", "GlobalAveragePool", "Sigmoid", "LeakyRelu"}) &&
         std::ranges::all_of(node.inputs(), is_fit);
}

bool write_in_integers(Node& node, Rewriter& rewriter, StaticActivations& activations, const QuantizeOptions& options) {
  const Values inputs = data_inputs(node);
  // Rounding a large input for the sake of a small one would gain nothing.
  const auto brings_integers = [&](const Value* x) {
    return activations.is_integer(x) && (inputs.size() == 1 || node.is("Concat") || x->rank() == node.output()->rank());
  };
  return std::ranges::any_of(inputs, brings_integers) &&
         std::ranges::all_of(inputs, [&](const Value* x) { return activations.has_levels(x); }) &&
         Writer(node, rewriter, activations, options).write();
}

}  // namespace onnxsmith
