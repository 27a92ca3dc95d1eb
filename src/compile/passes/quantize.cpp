#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.h"
#include "compile/compilation.h"
#include "compile/layer_ranking.h"
#include "execute/calibrated_weights.h"
#include "ir/names.h"
#include "passes/quantize/padded_keys.h"
#include "passes/quantize/source_blocks.h"
#include "passes/quantize/whole_graph.h"
#include "tensor/lazy_ops.h"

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
    if (layers[i].format.bits == 8 || keeps_levels(layers[i]) || cost(i) > left) continue;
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
    if (!keeps_levels(layer)) layer.format.bits = 8;
    layer.needs_float_inputs = true;
  }
}

Raised next_step(const Layer& layer, const Target& target, const QuantizeOptions& options) {
  const bool rounds_inputs =
      options.accuracy_level.value_or(0) > 1 && !layer.needs_float_inputs && !layer.products.empty();
  const bool can_gain = layer.format.bits == 4 && !keeps_levels(layer) ? has_8_bits(options, target) : rounds_inputs;
  return can_gain ? Raised::To8Bits : Raised::ToFloats;
}

/// Up to `enough`. Copies of a set count once, and one that holds a single number throughout does not count.
int64_t distinct_samples(std::span<const Sample> sets, int64_t enough) {
  const auto varies = [](const auto& feed) {
    const std::vector<double> numbers =
        is_numeric(feed.second.type()) ? feed.second.doubles() : std::vector<double>{0, 1};
    return numbers.size() == 1 || std::ranges::adjacent_find(numbers, std::not_equal_to{}) != numbers.end();
  };
  std::vector<const Feeds*> seen;
  int64_t count = 0;
  for (const Sample& set : sets) {
    if (count >= enough) break;
    const auto is_same = [&](const Feeds* other) { return *other == set.feeds; };
    if (std::ranges::none_of(set.feeds, varies) || std::ranges::any_of(seen, is_same)) continue;
    seen.push_back(&set.feeds);
    int64_t batch = INT64_MAX;
    for (const auto& [name, tensor] : set.feeds) batch = tensor.rank() > 1 ? std::min(batch, tensor.dims()[0]) : batch;
    count += batch == INT64_MAX ? 1 : batch;
  }
  return count;
}

constexpr std::string_view no_range = "the data gives it only zeros, no inputs at all, or some infinity or NaN";

/// Gives each layer its last form, now that the ranges of its inputs are known.
void settle_forms(std::vector<Int8Layer>& layers, const ActivationRanges& ranges, const QuantizeOptions& options,
                  bool has_few_samples) {
  using enum Int8Layer::Form;
  std::erase_if(layers, [&](const Int8Layer& layer) {
    return options.raised.contains(layer.name) && options.raised.at(layer.name) == Raised::ToFloats;
  });
  const bool is_automatic = options.activations == QuantizeOptions::Activations::Auto;
  for (Int8Layer& layer : layers) {
    if (options.raised.contains(layer.name)) layer.form = WeightsOnly;
    const Values inputs = layer.inputs();
    if (options.bits_everywhere > 0) layer.form = Static;
    if (layer.form == WeightsOnly || options.bits_everywhere > 0 || inputs.empty()) continue;
    const bool has_ranges = std::ranges::all_of(inputs, [&](const Value* input) { return ranges.contains(input); });
    if (has_ranges && !options.has_data) layer.form = Static;
    if (has_few_samples && is_automatic && !options.is_standard && !layer.is_convolution()) layer.form = Dynamic;
    const auto is_noisy = [&](const Value* input) {
      const ActivationRange& range = ranges.at(input);
      // Without a dynamic form the layer would compute in float, at four times the cost.
      const double tolerable = options.has_post_ops ? 5e-3 : 2e-3;
      return range.static_noise > std::max(tolerable, 2 * range.dynamic_noise);
    };
    if (layer.form != Static || (has_ranges && !(is_automatic && std::ranges::any_of(inputs, is_noisy)))) continue;
    layer.form = layer.is_convolution() || options.is_standard ? WeightsOnly : Dynamic;
    layer.reason = has_ranges ? "its inputs vary too much for one scale" : no_range;
  }
}

void warn_of_missing_ranges(Compilation& work, const std::vector<Int8Layer>& layers) {
  const auto count = std::ranges::count(layers, no_range, &Int8Layer::reason);
  if (count == 0) return;
  // The first file for each input, since a mask's harmless infinities must not hide those of another input.
  std::set<std::string> inputs;
  Words places;
  for (const Sample& sample : work.state.result.inputs.calibration)
    for (const auto& [name, tensor] : sample.feeds)
      if (is_float(tensor.type()) && !all_finite(tensor) && inputs.insert(name).second)
        places.push_back(text("'{}' of {}", name, sample.origin));
  work.warn(text("{} of the layers got no static scale, since {}", count,
                 places.empty() ? "the data gives them only zeros, no inputs at all, or some infinity or NaN"
                                : text("there is infinity or NaN in {}", join(places, ", "))));
}

void write_for_chip(Compilation& work, const std::vector<Int8Layer>& layers, const QuantizeOptions& options) {
  const Chip& chip = *work.plan.target.provider_chip;
  Words kinds;
  for (const Misfit& misfit : NpuLimits{chip}.misfits_of(work.model))
    kinds.emplace_back(op_type_of(misfit.node->kind()));
  if (!kinds.empty())
    work.warn(text("target {} has no form for some nodes ({}), so they stay in float, and may run on the CPU",
                   chip.name, tally(kinds)));
  work.quantized.append_range(
      write_whole_graph(work.rewriter, layers, work.calibration, options, *work.state.selection, chip));
  const auto is_infinite = [](const Value* x) {
    return x && x->constant() && is_float(x->type()) && !all_finite(*x->constant());
  };
  for (const Node& node : *work.model.graph) {
    if (!node.is("Clip") && std::ranges::any_of(node.inputs(), is_infinite))
      work.warn(
          text("the {} reads an infinity, which no scale covers. It stays in float with the nodes that read it, and "
               "the NPU may refuse the model",
               node.describe()));
  }
}

void write_by_channel(Compilation& work, std::vector<Int8Layer> layers, Quantization& done) {
  constexpr int64_t fewest_samples = 8;
  const int64_t samples = distinct_samples(work.state.result.inputs.calibration, fewest_samples);
  const bool has_few_samples = done.options.has_data && samples < fewest_samples;
  settle_forms(layers, work.calibration.ranges, done.options, has_few_samples);
  warn_of_missing_ranges(work, layers);
  if (has_few_samples && std::ranges::contains(layers, Int8Layer::Form::Static, &Int8Layer::form))
    work.warn(
        text("the static scales come from only {} distinct sample{}, so other inputs may be clipped; give --data some "
             "dozens",
             samples, samples == 1 ? "" : "s"));
  for (const Int8Layer& layer : layers) {
    const bool has_integers = layer.form != Int8Layer::Form::WeightsOnly;
    ++done.by_bits[8];
    ++done.by_form[layer.is_table() ? "tables" : std::string(name_of(layer.form))];
    // Between Q and DQ nodes a runtime would make the layer an integer one again.
    done.next_steps[layer.name] = has_integers && !done.options.is_standard ? Raised::To8Bits : Raised::ToFloats;
    done.work[layer.name] = has_integers ? layer.work : 0;
    if (!has_integers && !layer.reason.empty())
      done.weights_only.push_back({layer.readers[0].node->describe(), layer.reason});
  }
  if (work.plan.target.provider_chip) return write_for_chip(work, layers, done.options);
  if (layers.empty()) return;
  work.quantized.append_range(
      write_int8_layers(work.rewriter, layers, work.calibration, done.options, *work.state.selection));
  if (work.plan.optimizes()) fill_padded_keys(work.rewriter);
}

QuantizedMatrix uncalibrated(const Layer& layer, Method method) {
  if (keeps_levels(layer)) return kept_levels(layer);
  return quantized(layer.matrix(), layer.format, method == Method::Rtn ? Scales::Plain : Scales::Searched);
}

void count_sources(Compilation& work, const std::vector<Layer>& layers, Quantization& done) {
  Words coarse;
  for (const Layer& layer : layers) {
    const std::string source = source_format(layer);
    if (source.empty()) continue;
    ++(keeps_levels(layer) ? done.kept : done.rounded_again)[source];
    if (!keeps_levels(layer) && layer.format.bits == 4) coarse.push_back(source);
  }
  if (!coarse.empty())
    work.warn(
        text("int4 cannot hold the numbers of some matrices ({}), so they are rounded a second time, which adds "
             "to their error; int8 would add next to nothing",
             tally(coarse)));
}

void quantize_with(Compilation& work, Method method) {
  const Plan& plan = work.plan;
  Quantization& done = work.state.result.quantization.emplace(*plan.quantize);
  QuantizeOptions& options = done.options;
  options.raised = work.state.raised.matrices;
  Int8Layers by_channel = find_int8_layers(work.model, options, *work.state.selection);
  options.takes_embeddings = options.takes_embeddings || (by_channel.leaves_table && plan.target.kernel(lookup_kind));
  Layers found = options.has_integer_kernels() && !options.has_blocks
                     ? Layers{}
                     : find_layers(work.model, plan.target, options, *work.state.selection, by_channel.settled);
  follow_source_blocks(work.rewriter, found, options, plan.target);
  auto& [layers, skipped] = found;
  done.skipped = std::move(skipped);
  done.skipped.append_range(by_channel.skipped);
  if (options.bits_per_weight && *options.bits_per_weight < bits_per_weight(layers)) {
    refuse("--bits-per-weight {}: 4 bits with their scales take {:.2f} already; a larger --block-size takes less",
           *options.bits_per_weight, bits_per_weight(layers));
  }
  apply_raised(layers, options);
  const std::vector<Layer> rounded(layers.begin(),
                                   std::ranges::stable_partition(layers, std::not_fn(keeps_levels)).begin());
  const bool calibrates = method == Method::Calibrated && !rounded.empty();
  std::vector<std::optional<CalibratedLayer>> calibrated;
  if (calibrates) calibrated = calibrate_layers(work.calibration_run(), rounded);
  calibrated.resize(layers.size());
  int64_t unreached = 0;
  for (size_t i = 0; calibrates && i < rounded.size(); ++i)
    unreached += !calibrated[i] && layers[i].lookups.empty() ? 1 : 0;
  if (options.bits_per_weight) spend_budget(layers, calibrated, *options.bits_per_weight);

  write_by_channel(work, std::move(by_channel.chosen), done);
  QuantizeOptions with_float_inputs = options;
  with_float_inputs.accuracy_level.reset();
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const QuantizedMatrix stored = calibrated[i] ? calibrated[i]->stored : uncalibrated(layer, options.method);
    const QuantizeOptions& own = layer.needs_float_inputs ? with_float_inputs : options;
    work.quantized.emplace_back(store_quantized(work.rewriter, layer, stored, plan.target, own),
                                FloatSource{layer.weights, layer.name});
    done.next_steps[layer.name] = next_step(layer, plan.target, options);
    ++done.by_bits[layer.format.bits];
    ++done.by_form["blocks"];
  }
  count_sources(work, layers, done);
  done.bits_per_weight = layers.empty() && !done.by_bits.empty() ? 8 : bits_per_weight(layers);
  if (layers.empty() && options.has_integer_kernels() && method == Method::Search) options.method = Method::Rtn;
  for_each_graph(*work.model.graph, [](Graph& graph) { graph.drop_unused_constants(); });
  list_float_weights(work.model, options, *work.state.selection, done.skipped);

  if (by_channel.needs_data) {
    work.warn(options.has_data ? "its convolutions stay in float, since they need --activations static or auto"
                               : "its convolutions stay in float, so it gets little faster or smaller. They need real "
                                 "inputs to be quantized; give some with --data");
  } else if (done.by_bits.empty() && options.bits_everywhere == 0) {
    work.warn("no weight was quantized");
  }
  if (plan.job.tolerance && !plan.request.has("max_error"))
    work.warn("--tolerance does not cover the quantization error; use --max-error to limit that");
  if (unreached > 0)
    work.warn(
        text("{} of the weight matrices got no calibration data, or only zeros or NaN, so they were quantized with "
             "--method search",
             unreached));
}

void quantize(Compilation& work) { quantize_with(work, work.plan.quantize->method); }

Runnable with_only(const Compilation& before, const Compilation& failed, const std::set<std::string>& matrices) {
  // Which activations are rounded depends on all the layers around them.
  if (const Quantization& done = *failed.state.result.quantization; !done.work.empty()) {
    Compilation trial(before);
    trial.state.raised = failed.state.raised;
    for (const auto& [matrix, step] : done.next_steps) {
      if (!matrices.contains(matrix)) trial.state.raised.matrices[matrix] = Raised::ToFloats;
    }
    quantize_with(trial, Method::Search);
    assign_names(trial.model);
    return {failed.runtime, copy_model(trial.model), {}, failed.plan.job.memory};
  }
  const auto instrument = [&](Rewriter& rewriter) {
    put_floats_back(rewriter, failed.float_sources(), matrices);
    return Watch{};
  };
  return {failed.runtime, copy_model(failed.model), {.instrument = instrument}, failed.plan.job.memory};
}

double excess(const Compilation& failed, const Runs& exact, Runs got) {
  LossMeter meter({}, lone_labels(*failed.model.graph));
  for (size_t set = 0; set < got.size(); ++set) meter.add(exact[set], got[set]);
  const LossLimit limit = failed.loss_limit();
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
  auto all = check.verdict().cause == Verdict::Cause::Loss ? check.suspects : std::vector<LayerEffect>{};
  const auto& work = failed.state.result.quantization->work;
  // An NPU has no more precise form for a layer.
  if (failed.plan.target.provider_chip) return {};
  // The floor must be met at any cost, and the aim is worth a tenth of the work. Far from the aim a model's answers
  // change, so there it is worth half.
  constexpr double far = 3;
  const double price = failed.state.aims_high ? (observed_excess(failed) > far ? 2 : 10) : 0.99;
  for (LayerEffect& each : all) each.cost = work.contains(each.layer) ? price * work.at(each.layer) : 0;
  return all;
}

constexpr Approximation quantizing{suspects, with_only, excess, raise};

}  // namespace

extern const Pass quantize_pass{.name = "quantize",
                                .summary = "store weights in 4 or 8 bits, and let integer kernels read them",
                                .applies = when_quantizing,
                                .run = quantize,
                                .rules = [] { return Words{padded_keys_rule}; },
                                .approximation = &quantizing};

}  // namespace onnxsmith
