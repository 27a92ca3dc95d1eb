#include "compile/quantization.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace onnxsmith {
namespace {

using Method = QuantizeOptions::Method;
using Raised = QuantizeOptions::Raised;

double stored_bits(const Layer& layer, int bits) {
  BlockFormat format = layer.format;
  format.bits = bits;
  return static_cast<double>(8 * format.column_bytes(layer.weights.dims()[0]) * layer.weights.dims()[1]);
}

double weight_count(const std::vector<Layer>& layers) {
  return std::ranges::fold_left(
      layers, 0.0, [](double sum, const Layer& layer) { return sum + static_cast<double>(layer.weights.count()); });
}

double bits_per_weight(const std::vector<Layer>& layers) {
  const double bits = std::ranges::fold_left(
      layers, 0.0, [](double sum, const Layer& layer) { return sum + stored_bits(layer, layer.format.bits); });
  return layers.empty() ? 0 : bits / weight_count(layers);
}

/// 8 bits remove nearly all of a layer's error, so they go where there is most of it for each bit.
void spend_budget(std::vector<Layer>& layers, std::vector<std::optional<CalibratedLayer>>& calibrated, double budget) {
  const auto cost = [&](size_t i) { return stored_bits(layers[i], 8) - stored_bits(layers[i], 4); };
  double left = (budget - bits_per_weight(layers)) * weight_count(layers);
  std::vector<size_t> order(layers.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](size_t i) { return calibrated[i] ? calibrated[i]->error / cost(i) : 0; });
  for (const size_t i : order) {
    if (layers[i].format.bits == 8 || cost(i) > left) continue;
    left -= cost(i);
    layers[i].format.bits = 8;
    calibrated[i].reset();
  }
}

void apply_raised(std::vector<Layer>& layers, const QuantizeOptions& options) {
  std::erase_if(layers, [&](const Layer& layer) {
    return options.raised.contains(layer.name) && options.raised.at(layer.name) == Raised::ToFloats;
  });
  for (Layer& layer : layers) {
    if (!options.raised.contains(layer.name)) continue;
    layer.format.bits = 8;
    layer.needs_float_inputs = true;
  }
}

Raised next_step(const Layer& layer, const Target& target, const QuantizeOptions& options) {
  const bool rounds_inputs =
      options.accuracy_level.value_or(0) > 1 && !layer.needs_float_inputs && !layer.products.empty();
  const bool can_gain = layer.format.bits == 4 ? has_8_bits(options, target) : rounds_inputs;
  return can_gain ? Raised::To8Bits : Raised::ToFloats;
}

}  // namespace

Quantization quantize_weights(Rewriter& rewriter, const Target& target, const QuantizeOptions& options,
                              const Selection& selection, const LayerCalibrator& calibrate,
                              QuantizedConstants& constants) {
  auto [layers, skipped] = find_layers(rewriter.model(), target, options, selection);
  if (options.bits_per_weight && *options.bits_per_weight < bits_per_weight(layers)) {
    refuse("--bits-per-weight {}: 4 bits with their scales take {:.2f} already; a larger --block-size takes less",
           *options.bits_per_weight, bits_per_weight(layers));
  }
  apply_raised(layers, options);
  const bool calibrates = options.method == Method::Calibrated && !layers.empty();
  auto calibrated = calibrates ? calibrate(layers) : std::vector<std::optional<CalibratedLayer>>(layers.size());
  Quantization result{.options = options, .skipped = std::move(skipped)};
  QuantizeOptions with_float_inputs = options;
  with_float_inputs.accuracy_level.reset();
  for (size_t i = 0; calibrates && i < layers.size(); ++i)
    result.uncalibrated += !calibrated[i] && layers[i].lookups.empty() ? 1 : 0;
  if (options.bits_per_weight) spend_budget(layers, calibrated, *options.bits_per_weight);
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const QuantizedMatrix stored =
        calibrated[i]
            ? calibrated[i]->stored
            : quantized(layer.matrix(), layer.format, options.method == Method::Rtn ? Scales::Plain : Scales::Searched);
    const QuantizeOptions& own = layer.needs_float_inputs ? with_float_inputs : options;
    constants.emplace_back(store_quantized(rewriter, layer, stored, target, own),
                           FloatMatrix{layer.weights, layer.name});
    result.next_steps[layer.name] = next_step(layer, target, options);
    ++result.by_bits[layer.format.bits];
  }
  result.bits_per_weight = bits_per_weight(layers);
  for_each_graph(*rewriter.model().graph, [](Graph& graph) { graph.drop_unused_constants(); });
  return result;
}

}  // namespace onnxsmith
