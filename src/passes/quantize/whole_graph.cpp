#include "passes/quantize/whole_graph.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "ops/operands.h"
#include "ops/traits.h"
#include "passes/quantize/int8_weights.h"
#include "target/npu_limits.h"
#include "target/placement.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using enum ElementType;

/// A tensor stands for (levels - zero) * scale.
struct Grid {
  ElementType type;
  float scale;
  int zero;

  static double steps(ElementType type) { return std::ldexp(1.0, bits_of(type)) - 1; }
  static Grid covering(ElementType type, double low, double high) {
    low = std::min(low, 0.0);
    const double scale = std::max((std::max(high, 0.0) - low) / steps(type), 1e-12);
    return {type, static_cast<float>(scale), static_cast<int>(std::lround(-low / scale))};
  }
};

/// The NPU wants the result of such a node on the grid of its input.
bool keeps_grid(const Node& node) {
  return (only_moves_data(node) && !node.is("Concat")) ||
         node.is_any({"Pad", "MaxPool", "GlobalMaxPool", "Resize", "TopK", "ReduceMax", "ReduceMin"});
}

bool is_computed_with(const Node& node, size_t index) {
  const Value* input = node.input(index);
  return input && input->type() == Float && !is_read_on_host(node, index) && !(node.is("Clip") && index > 0) &&
         !node.is_any({"Shape", "Size"});
}

/// Older NPUs keep only the upper 8 bits of a product's second operand, such as the keys and values of attention.
bool is_second_factor(const Value* value) {
  const Node* reader = value->only_reader();
  for (; reader && reader->output() && keeps_grid(*reader); reader = value->only_reader()) value = reader->output();
  return reader && reader->is("MatMul") && reader->input(1) == value;
}

/// The operand x of an x * Sigmoid(x) that follows a group norm. The NPU fuses all that, and in 16 bits gets it wrong
/// for some sizes, such as 8 by 6.
std::optional<size_t> gated_group_norm(const Node& product) {
  for (const size_t side : {0, 1}) {
    const Node* gate = product.is("Mul") ? product.input(1 - side)->made_by("Sigmoid") : nullptr;
    if (!gate || gate->input(0) != product.input(side)) continue;
    const Node* step = gate->input(0)->producer();
    for (int steps = 0; step && step->is_any({"Add", "Mul", "Reshape"}) && steps < 4; ++steps)
      step = step->input(step->input(0)->constant() ? 1 : 0)->producer();
    if (step && step->is("InstanceNormalization")) return side;
  }
  return std::nullopt;
}

class Writer {
 public:
  Writer(Rewriter& rewriter, const std::vector<Int8Layer>& layers, const Int8Calibration& calibration,
         const QuantizeOptions& options, const Selection& selection, const Chip& chip)
      : rewriter_(rewriter),
        b_(rewriter),
        ranges_(calibration.ranges),
        selection_(selection),
        limits_{chip},
        type_(options.bits_everywhere == 8 ? Uint8 : Uint16),
        weights_(rewriter, calibration, options) {
    for (const Int8Layer& layer : layers) {
      for (const Use use : layer.readers) layer_of_[use.node] = &layer;
    }
    for (const Node& node : *rewriter.model().graph) {
      if (const auto side = type_ == Uint16 ? gated_group_norm(node) : std::nullopt) unfused_[&node] = *side;
    }
  }

  QuantizedValues run() {
    edit_each_node(rewriter_, "quantize", Exactness::Lossy, [&](Node& node) { return can_write(node) && write(node); });
    sources_.append_range(weights_.sources());
    // The check finds them by their names.
    for (size_t i = 0; i < sources_.size(); ++i) sources_[i].first->name += text("_{}", i);
    return std::move(sources_);
  }

 private:
  std::optional<Grid> measured_grid(const Value* value) const {
    const auto found = ranges_.find(value);
    if (found == ranges_.end()) return std::nullopt;
    const ActivationRange& range = found->second;
    // 16 bits can spare one for inputs that reach further than the data did.
    const double margin = is_second_factor(value) ? 1.1 : 2;
    double low = type_ == Uint8 ? range.low : margin * range.lowest;
    double high = type_ == Uint8 ? range.high : margin * range.highest;
    // The runtime leaves a Clip to the rounding.
    if (const Node* clip = value->made_by("Clip")) {
      low = std::max(low, constant_scalar(clip->input(1)).value_or(low));
      high = std::min(high, constant_scalar(clip->input(2)).value_or(high));
    }
    // In 16 bits the NPU gives zeros for a logarithm whose grid has no negative numbers.
    if (value->made_by("Log")) low = std::min(low, -high);
    return Grid::covering(type_, low, high);
  }

  std::optional<Grid> grid_of_result(const Node& node, const Value* result) const {
    const double levels = Grid::steps(type_) + 1;
    // The NPU has these on one grid only.
    if (node.is_any({"Softmax", "Sigmoid"})) return Grid{type_, static_cast<float>(1 / levels), 0};
    if (node.is("Tanh")) return Grid{type_, static_cast<float>(2 / levels), static_cast<int>(levels / 2)};
    // Rounding then does the activation's work, and the runtime drops it.
    const Node* activation = applies_weights(node) || node.is("Add") ? fusable_activation(result) : nullptr;
    return measured_grid(activation ? activation->output() : result);
  }

  bool can_write(const Node& node) const {
    if (node.graph().owner() || selection_.excludes(node) || limits_.misfit_of(node) ||
        node.is_any({"QuantizeLinear", "DequantizeLinear"}))
      return false;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Value* input = node.input(i);
      if (input && input->constant() && is_weights(node, i) && !selection_.selects(node, *input->constant()))
        return false;
      if (is_computed_with(node, i) && !grids_.contains(input) &&
          !(input->constant() ? all_finite(*input->constant()) : ranges_.contains(input)))
        return false;
    }
    return std::ranges::all_of(node.outputs(), [&](const Value* output) {
      return !output || output->type() != Float || keeps_grid(node) || grid_of_result(node, output);
    });
  }

  Value* dequantized(Value* levels, const Grid& grid) {
    Value* floats =
        b_("DequantizeLinear", {levels, rewriter_.scalar(Float, grid.scale), rewriter_.scalar(grid.type, grid.zero)});
    grids_[floats] = grid;
    return floats;
  }

  Value* rounded(Value* x, const Grid& grid) {
    Value* levels =
        b_("QuantizeLinear", {x, rewriter_.scalar(Float, grid.scale), rewriter_.scalar(grid.type, grid.zero)});
    levels->name = x->name + "_levels";
    sources_.emplace_back(levels, FloatSource{.kind = FloatSource::Kind::Activation});
    return dequantized(levels, grid);
  }

  Value* stored(const Value& constant, const Grid& grid) {
    Value* levels =
        sources_.emplace_back(store_levels(rewriter_.model(), constant, grid.type, grid.scale, grid.zero)).first;
    return dequantized(levels, grid);
  }

  Value* operand(Value* x, ElementType type) {
    if (grids_.contains(x)) return x;
    Value*& known = operands_[{x, type}];
    if (known) return known;
    if (!x->constant()) return known = rounded(x, measured_grid(x).value());
    const auto [low, high] = extremes_of(*x->constant());
    return known = stored(*x, Grid::covering(type, low, high));
  }

  /// In 32 bits, on the grid of the sums that it is added to.
  Value* bias(const Node& node, const Values& inputs, const Int8Layer* layer) {
    const Value& constant = *node.input(2);
    const float input_scale = grids_.at(inputs[0]).scale;
    if (layer) {
      const auto [levels, steps] = weights_.integer_bias(*layer, constant.constant()->doubles(), input_scale);
      return b_("DequantizeLinear", {levels, rewriter_.constant(steps)}, {Attribute::of_int("axis", 0)});
    }
    const double needed = magnitude_of(*constant.constant()).peak / 0x1p30;
    return stored(constant, {Int32, std::max(input_scale * grids_.at(inputs[1]).scale, static_cast<float>(needed)), 0});
  }

  Values inputs_for(Node& node) {
    const Int8Layer* layer = layer_of_.contains(&node) && !node.is("ConvTranspose") ? layer_of_.at(&node) : nullptr;
    // Beside a gain of 16 bits, the NPU refuses a LayerNormalization's shift in 32.
    const bool has_bias = (node.is_any({"Conv", "ConvTranspose", "Gemm", "InstanceNormalization"}) ||
                           (node.is("LayerNormalization") && type_ == Uint8)) &&
                          node.input(2) && node.input(2)->constant() && node.input(2)->rank() == 1 &&
                          (!layer || node.input(2)->constant()->count() == layer->weights.dims()[1]);
    const bool takes_bytes = node.is_any({"Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu"});
    Values inputs = node.inputs();
    // It refuses one without a shift.
    if (node.is("LayerNormalization") && !node.input(2) && node.input(1)->facts.static_shape()) {
      Value* zeros = rewriter_.constant(Tensor::filled(Float, *node.input(1)->facts.static_shape(), 0));
      inputs = {inputs[0], inputs[1], stored(*zeros, Grid::covering(type_, 0, 1))};
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!is_computed_with(node, i)) continue;
      if (i == 1 && layer) {
        if (has_bias) weights_.fit_bias(*layer, node.input(2)->constant()->doubles(), grids_.at(inputs[0]).scale);
        inputs[i] = weights_.dequantized(*layer, {&node, i});
      } else {
        inputs[i] =
            i == 2 && has_bias ? bias(node, inputs, layer) : operand(inputs[i], i == 1 && takes_bytes ? Uint8 : type_);
      }
    }
    if (unfused_.contains(&node)) {
      Value*& x = inputs[unfused_.at(&node)];
      Grid other = grids_.at(x);
      other.scale *= 1 + 0x1p-10F;
      x = rounded(x, other);
    }
    return inputs;
  }

  bool write(Node& node) {
    const Values inputs = inputs_for(node);
    const auto is_float = [](const Value* value) { return value && value->type() == Float; };
    if (inputs == node.inputs() && std::ranges::none_of(node.outputs(), is_float)) return false;
    Node& copy = rewriter_.emit_node(node.kind(), inputs, node.attributes, node.outputs().size());
    copy.name = node.name;
    Values outputs = copy.outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value* old = node.output(i);
      if (old) outputs[i]->facts = old->facts;
      if (!is_float(old)) continue;
      outputs[i]->name = old->name + "_exact";
      outputs[i] = rounded(outputs[i], keeps_grid(node) ? grids_.at(inputs[0]) : *grid_of_result(node, old));
    }
    return rewriter_.replace(node, outputs);
  }

  Rewriter& rewriter_;
  Builder b_;
  const ActivationRanges& ranges_;
  const Selection& selection_;
  NpuLimits limits_;
  ElementType type_;
  Int8Weights weights_;
  std::unordered_map<const Node*, const Int8Layer*> layer_of_;
  /// Operands that get a grid of their own, which keeps the NPU from fusing their node.
  std::unordered_map<const Node*, size_t> unfused_;
  /// By the results of our DequantizeLinear nodes.
  std::unordered_map<const Value*, Grid> grids_;
  std::map<std::pair<const Value*, ElementType>, Value*> operands_;
  QuantizedValues sources_;
};

}  // namespace

std::vector<const Value*> all_activations(const Model& model) {
  std::vector<const Value*> values(model.graph->inputs().begin(), model.graph->inputs().end());
  for (const Node& node : *model.graph) values.append_range(node.outputs());
  std::erase_if(values, [](const Value* value) { return !value || value->type() != Float || value->uses().empty(); });
  return values;
}

QuantizedValues write_whole_graph(Rewriter& rewriter, const std::vector<Int8Layer>& layers,
                                  const Int8Calibration& calibration, const QuantizeOptions& options,
                                  const Selection& selection, const Chip& chip) {
  return Writer(rewriter, layers, calibration, options, selection, chip).run();
}

}  // namespace onnxsmith
