#include "passes/quantize/int8_activations.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/token_demand.h"
#include "passes/quantize/integer_scores.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr float steps = 255;

float upper_bound_of(const Node& activation) {
  return activation.input(2) ? static_cast<float>(constant_scalar(activation.input(2)).value_or(0)) : INFINITY;
}

Value* activated(const Node& node) {
  const Node* activation = fusable_activation(node.output());
  return activation ? activation->output() : node.output();
}

/// Gates such as SiLU give next to nothing below some point, so that levels there would be wasted.
float lowest_that_matters(const Value* x) {
  constexpr float sigmoid_end = -8;
  float lowest = 0;
  for (const Use use : x->uses()) {
    const Node& reader = *use.node;
    const Node* gate = reader.is("Mul") ? reader.input(1 - use.index)->producer() : &reader;
    if (!gate || gate->input(0) != x) return -INFINITY;
    if (gate->is("HardSwish")) {
      lowest = std::min(lowest, -3.0F);
    } else if (gate->is("HardSigmoid") && gate->float_or("alpha", 0.2F) > 0) {
      lowest = std::min(lowest, -gate->float_or("beta", 0.5F) / gate->float_or("alpha", 0.2F));
    } else if ((gate->is("Sigmoid") && sole_reader(gate->output(), "Mul")) || gate->is("Swish") ||
               (gate->is("com.microsoft::QuickGelu") && gate->float_or("alpha", 1) >= 1)) {
      lowest = std::min(lowest, sigmoid_end);
    } else {
      return -INFINITY;
    }
  }
  return lowest;
}

}  // namespace

QuantizedValues::value_type store_levels(Model& model, const Value& constant, ElementType type, float scale, int zero) {
  const Tensor exact = scaled(*constant.constant(), {1 / scale}, 1);
  // The check counts bytes from their middle.
  const int origin = zero - (type == ElementType::Uint8 ? 128 : 0);
  return {model.graph->add_constant(on_grid(exact, type, zero), constant.name + "_levels"),
          FloatSource{shifted(exact, static_cast<float>(origin)), constant.name, FloatSource::Kind::Levels}};
}

Node* fusable_activation(const Value* value) {
  Node* reader = value ? value->only_reader() : nullptr;
  if (!reader || reader->input(0) != value) return nullptr;
  const bool clips_at_zero =
      reader->is("Clip") && reader->input(1) && constant_scalar(reader->input(1)) == 0.0 && upper_bound_of(*reader) > 0;
  return reader->is("Relu") || clips_at_zero ? reader : nullptr;
}

std::unordered_set<const Value*> wanted_in_integers(const std::vector<Int8Layer>& layers,
                                                    const QuantizeOptions& options, const Selection& selection) {
  std::vector<const Value*> pending;
  for (const Int8Layer& layer : layers) {
    if (layer.form == Int8Layer::Form::Static) pending.append_range(layer.inputs());
  }
  std::unordered_set<const Value*> wanted;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* node = value->producer();
    if (!wanted.insert(value).second || !node || selection.excludes(*node)) continue;
    if (has_integer_form(*node, options) || fusable_activation(node->input(0)) == node)
      pending.append_range(data_inputs(*node));
  }
  return wanted;
}

std::vector<const Value*> values_to_calibrate(const Model& model, const std::vector<Int8Layer>& layers,
                                              const QuantizeOptions& options, const Selection& selection) {
  const auto wanted = wanted_in_integers(layers, options, selection);
  std::unordered_set<const Value*> needed;
  std::unordered_set<const Value*> integers;
  for (const Int8Layer& layer : layers) {
    if (layer.form != Int8Layer::Form::Static) continue;
    needed.insert_range(layer.inputs());
    for (const Use use : layer.readers) {
      if (use.node->is_any({"Conv", "Gemm"})) integers.insert({use.node->output(), activated(*use.node)});
    }
  }
  for_each_node(*model.graph, [&](const Node& node) {
    const auto is_integer = [&](const Value* x) { return integers.contains(x); };
    if (!has_integer_form(node, options) || std::ranges::none_of(data_inputs(node), is_integer)) return;
    for (const Value* output : node.outputs()) {
      if (!wanted.contains(output)) continue;
      integers.insert({output, activated(node)});
      needed.insert_range(data_inputs(node));
    }
  });
  std::erase_if(integers, fusable_activation);
  needed.insert_range(integers);
  for (const Node* product : find_score_products(model, layers, options, selection))
    needed.insert_range(product->inputs());
  std::erase_if(needed, [](const Value* value) { return value->constant(); });
  return {needed.begin(), needed.end()};
}

const ActivationRange* StaticActivations::range_of(const Value* x) const {
  const auto found = ranges_.find(x);
  return found == ranges_.end() ? nullptr : &found->second;
}

Levels StaticActivations::grid_for(const ActivationRange& range) const {
  const float least_scale = std::max(options_.least_range / steps, 1e-15F);
  constexpr int middle = 128;
  const int lowest = options_.has_signed_activations ? -middle : 0;
  if (options_.has_symmetric_activations)
    return {nullptr, std::max(std::max(-range.low, range.high) / highest_int8_level, least_scale), lowest + middle};
  const float scale = std::max((range.high - range.low) / steps, least_scale);
  return {nullptr, scale, lowest + static_cast<int>(std::lround(-range.low / scale))};
}

Values StaticActivations::operands(const Levels& levels) const {
  return {levels.value, rewriter_.scalar(ElementType::Float, levels.scale), rewriter_.scalar(type(), levels.zero)};
}

Value* StaticActivations::note_rounded(Value* levels, Clamp clamp) {
  rounded_.emplace_back(levels, FloatSource{.kind = FloatSource::Kind::Activation, .clamp = clamp});
  return levels;
}

Levels StaticActivations::quantize(Value* x, Levels grid) {
  // OpenVINO miscomputes a sum with the QuantizeLinear of a constant, or fails to compile it.
  if (options_.is_standard && x->constant()) {
    grid.value = rounded_.emplace_back(store_levels(rewriter_.model(), *x, type(), grid.scale, grid.zero)).first;
    return grid;
  }
  grid.value = x;
  grid.value = note_rounded(b_("QuantizeLinear", operands(grid)));
  return grid;
}

Levels StaticActivations::levels_of(Value* x) {
  if (is_integer(x)) return behind_.at(x);
  const auto key = std::pair(x, &rewriter_.position().graph());
  if (const auto known = quantized_.find(key); known != quantized_.end()) return known->second;
  ActivationRange range = range_of(x) ? *range_of(x) : ActivationRange{};
  for (const double number : x->constant() ? x->constant()->doubles() : std::vector<double>{})
    range = {std::min(range.low, static_cast<float>(number)), std::max(range.high, static_cast<float>(number))};
  return quantized_[key] = quantize_early(x, grid_for(range));
}

Levels StaticActivations::quantize_early(Value* x, const Levels& grid) {
  const Node* scaling = x->made_by("Mul");
  const bool is_smoothed = scaling && scaling->input(1)->constant() && scaling->input(1)->rank() == 1;
  const Node* gather = (is_smoothed ? scaling->input(0) : x)->producer();
  if (options_.is_standard || !gather || !moves_token_rows(*gather)) return quantize(x, grid);
  Levels levels = quantize(is_smoothed ? b_("Mul", {gather->input(0), scaling->input(1)}) : gather->input(0), grid);
  levels.value = b_(gather->kind(), {levels.value, gather->input(1)});
  return levels;
}

std::optional<Levels> StaticActivations::result_grid(const Node& node) const {
  const Node* activation = fusable_activation(node.output());
  if (!range_of(activated(node))) return std::nullopt;
  ActivationRange range = *range_of(activated(node));
  // The runtime drops a Clip only if the last level is not beyond it.
  constexpr float inside = 1 - 1e-6F;
  if (activation) range.high = std::min(range.high, inside * upper_bound_of(*activation));
  range.low = std::max(range.low, lowest_that_matters(activated(node)));
  return grid_for(range);
}

bool StaticActivations::finish(Node& node, Value* result, Levels grid) {
  const Node* activation = fusable_activation(node.output());
  Value* old = activated(node);
  result->producer()->name = node.name;
  if (result->type() != ElementType::Float) {
    const auto zero = static_cast<float>(grid.zero);
    const Clamp fused = activation ? Clamp{zero, zero + upper_bound_of(*activation) / grid.scale} : Clamp{};
    grid.value = note_rounded(result, {fused.low, fused.high, zero + lowest_that_matters(old) / grid.scale});
    return replace(old, grid);
  }
  // Its bounds may stand after the node.
  const auto bound = [&](size_t i) {
    return activation->input(i) ? b_.number(result, *constant_scalar(activation->input(i))) : nullptr;
  };
  if (activation) result = b_(activation->kind(), {result, bound(1), bound(2)});
  return replace(old, quantize(result, grid));
}

bool StaticActivations::replace(Value* old, const Levels& levels) {
  Value* floats = dequantize(levels);
  behind_[floats] = levels;
  return replace(old, floats);
}

bool StaticActivations::replace(Value* old, Value* replacement) {
  if (const ActivationRange* range = range_of(old)) ranges_[replacement] = *range;
  // The operators of ONNX Runtime and the integer ones show less of their sizes.
  if (old->facts.shape && replacement->producer()) replacement->facts.shape = old->facts.shape;
  return rewriter_.replace(old, replacement);
}

bool StaticActivations::shield_float_layer(Node& node) {
  const auto quantizes = [](Use use) { return use.node->is("QuantizeLinear"); };
  const bool has_float_weights =
      node.is_any({"Conv", "ConvTranspose", "Gemm"}) && !node.input(1)->made_by("DequantizeLinear");
  // It would also use integer kernels that get the border of such a pool wrong, and small probabilities.
  if ((!has_float_weights && !node.is_any({"AveragePool", "Softmax"})) || !is_integer(node.input(0)) ||
      (has_float_weights && std::ranges::none_of(activated(node)->uses(), quantizes)))
    return false;
  const Levels levels = behind_.at(node.input(0));
  Value* x = b_.cast(levels.value, ElementType::Float);
  if (levels.zero != 0) x = b_("Sub", {x, b_.number(x, levels.zero)});
  return rewriter_.set_input(node, 0, b_("Mul", {x, b_.number(x, levels.scale)}));
}

}  // namespace onnxsmith
