#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "compile/compilation.h"
#include "compile/layer_ranking.h"
#include "execute/calibrated_weights.h"
#include "passes/expand/expand.h"
#include "passes/lower/opset.h"

namespace onnxsmith {
namespace {

using Method = QuantizeOptions::Method;
using Raised = QuantizeOptions::Raised;

bool quantizes(const Plan& plan, const Model& /*model*/) { return plan.quantize.has_value(); }

void prepare(Compilation& work) {
  const QuantizeOptions& options = *work.plan.quantize;
  const Selection& selection = *work.state.selection;
  Lowering& lowering = work.state.lowering;
  for (const std::string& pattern : selection.unmatched())
    work.warn({text("'{}' names no layer with weights", pattern), Diagnostic::Kind::UnmatchedPattern});
  if (options.is_standard && work.model.opset() < block_dequantize_opset)
    convert_opset(work.rewriter, block_dequantize_opset, work.simplification);
  if (options.takes_products) apply_rules(work.rewriter, projection_rules(selection));
  if (options.takes_embeddings)
    apply_rules(work.rewriter,
                {expansion_rule([](const Node& node) { return node.is("com.microsoft::EmbedLayerNormalization"); })});
  lowering.fuses_embeddings = !options.takes_embeddings;
  lowering.prefers_multi_head = true;
  lowering.merges_projections = !splits_projections(work.model, selection);
}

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

void quantize(Compilation& work) {
  const Plan& plan = work.plan;
  Quantization& done = work.state.result.quantization.emplace(*plan.quantize);
  QuantizeOptions& options = done.options;
  options.raised = work.state.raised.matrices;
  auto [layers, skipped] = find_layers(work.model, plan.target, options, *work.state.selection);
  done.skipped = std::move(skipped);
  if (options.bits_per_weight && *options.bits_per_weight < bits_per_weight(layers)) {
    refuse("--bits-per-weight {}: 4 bits with their scales take {:.2f} already; a larger --block-size takes less",
           *options.bits_per_weight, bits_per_weight(layers));
  }
  apply_raised(layers, options);
  const bool calibrates = options.method == Method::Calibrated && !layers.empty();
  auto calibrated = calibrates ? calibrate_layers(work.runtime, work.rewriter, layers, work.state.calibration_samples,
                                                  plan.job.memory, plan.job.progress)
                               : std::vector<std::optional<CalibratedLayer>>(layers.size());
  int64_t unreached = 0;
  for (size_t i = 0; calibrates && i < layers.size(); ++i)
    unreached += !calibrated[i] && layers[i].lookups.empty() ? 1 : 0;
  if (options.bits_per_weight) spend_budget(layers, calibrated, *options.bits_per_weight);

  QuantizeOptions with_float_inputs = options;
  with_float_inputs.accuracy_level.reset();
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const QuantizedMatrix stored =
        calibrated[i]
            ? calibrated[i]->stored
            : quantized(layer.matrix(), layer.format, options.method == Method::Rtn ? Scales::Plain : Scales::Searched);
    const QuantizeOptions& own = layer.needs_float_inputs ? with_float_inputs : options;
    work.quantized.emplace_back(store_quantized(work.rewriter, layer, stored, plan.target, own),
                                FloatMatrix{layer.weights, layer.name});
    done.next_steps[layer.name] = next_step(layer, plan.target, options);
    ++done.by_bits[layer.format.bits];
  }
  done.bits_per_weight = bits_per_weight(layers);
  for_each_graph(*work.model.graph, [](Graph& graph) { graph.drop_unused_constants(); });

  if (layers.empty()) work.warn("no weight was quantized");
  if (plan.job.tolerance && !plan.request.has("max_error"))
    work.warn("--tolerance does not cover the quantization error; use --max-error to limit that");
  if (unreached > 0)
    work.warn(
        text("{} of the weight matrices got no calibration data, or only zeros or NaN, so they were quantized with "
             "--method search",
             unreached));
}

Runnable with_only(const Compilation& /*before*/, const Compilation& failed, const std::set<std::string>& matrices) {
  const auto instrument = [&](Rewriter& rewriter) {
    put_floats_back(rewriter, failed.float_weights(), matrices);
    return Watch{};
  };
  return {failed.runtime, copy_model(failed.model), {.instrument = instrument}, failed.plan.job.memory};
}

double excess(const Compilation& failed, const Runs& exact, Runs got) {
  LossMeter meter({}, lone_labels(*failed.model.graph));
  for (size_t set = 0; set < got.size(); ++set) meter.add(exact[set], got[set]);
  const LossLimit limit{failed.plan.request.real("max_error")};
  double most = 0;
  for (const OutputLoss& loss : meter.losses()) {
    const auto fails = [&](const CheckedOutput& each) {
      return each.difference.output == loss.output && each.verdict.differs();
    };
    if (std::ranges::any_of(failed.state.result.verification.outputs, fails)) most = std::max(most, limit.excess(loss));
  }
  return most;
}

bool raise(Compilation& next, const Compilation& failed, const Words& worst) {
  const auto& steps = failed.state.result.quantization->next_steps;
  auto& raised = next.state.raised.matrices;
  for (const std::string& matrix : worst) raised[matrix] = steps.at(matrix);
  return std::ranges::any_of(steps, [&](const auto& each) {
    return !raised.contains(each.first) || raised.at(each.first) != Raised::ToFloats;
  });
}

std::vector<LayerEffect> suspects(const Compilation& /*before*/, const Compilation& failed) {
  const Verification& check = failed.state.result.verification;
  return check.verdict().cause == Verdict::Cause::Loss ? check.suspects : std::vector<LayerEffect>{};
}

constexpr Approximation quantizing{suspects, with_only, excess, raise};

}  // namespace

extern const Pass prepare_to_quantize_pass{
    "prepare-to-quantize", "take the weights to be quantized out of fused operators", quantizes, prepare};

extern const Pass quantize_pass{.name = "quantize",
                                .summary = "store weights in blocks of 4 or 8 bits",
                                .applies = quantizes,
                                .run = quantize,
                                .approximation = &quantizing};

}  // namespace onnxsmith
