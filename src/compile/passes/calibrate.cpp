#include "compile/compilation.h"
#include "execute/int8_calibration.h"
#include "passes/quantize/int8_spellings.h"
#include "passes/quantize/norm_bounds.h"
#include "passes/quantize/whole_graph.h"

namespace onnxsmith {
namespace {

std::vector<Int8Layer> layers_of(const Compilation& work) {
  return find_int8_layers(work.model, *work.plan.quantize, *work.state.selection).chosen;
}

bool has_integer_kernels(const Plan& plan, const Model& /*model*/) {
  return plan.quantize && plan.quantize->has_integer_kernels();
}

void smooth(Compilation& work) {
  const QuantizeOptions& options = *work.plan.quantize;
  if (options.has_static_scales() || work.plan.optimizes())
    apply_rules(work.rewriter, int8_spelling_rules(options, *work.state.selection));
  // 16 bits have room for outliers.
  if (options.bits_everywhere == 16) return;
  if (options.has_data) {
    smooth_channels(work.rewriter, layers_of(work), options, std::bind_front(measure_channels, work.calibration_run()));
  } else if (options.activations == QuantizeOptions::Activations::Auto) {
    work.calibration.ranges =
        bound_by_norms(work.rewriter, find_integer_products(work.model, options, *work.state.selection));
  }
}

/// Masks get scales too, which must hold however much of a text is padding, and the data may have none.
std::vector<Sample> with_extreme_masks(const InputSource& inputs) {
  std::vector<Sample> samples = inputs.calibration;
  for (const bool is_full : {false, true}) {
    Sample extreme = samples.at(0);
    bool has_mask = false;
    for (const InputSpec& input : inputs.profile.inputs) {
      const auto fed = extreme.feeds.find(input.name);
      if (input.role != InputSpec::Role::Mask || fed == extreme.feeds.end() || fed->second.rank() != 2 ||
          fed->second.count() == 0)
        continue;
      std::vector<double> marks = fed->second.doubles();
      if (std::ranges::max(marks) != 1 || std::ranges::min(marks) < 0) continue;
      for (int64_t i = 0; i < std::ssize(marks); ++i) marks[i] = is_full || i % fed->second.dims()[1] == 0 ? 1 : 0;
      fed->second = Tensor::from_doubles(fed->second.type(), fed->second.dims(), marks);
      has_mask = true;
    }
    if (has_mask) samples.push_back(std::move(extreme));
  }
  return samples;
}

void calibrate(Compilation& work) {
  const QuantizeOptions& options = *work.plan.quantize;
  const std::vector<Int8Layer> layers = layers_of(work);
  const bool is_whole = options.bits_everywhere > 0;
  if (layers.empty() && !is_whole) return;
  CalibrationRun run = work.calibration_run();
  const std::vector<Sample> samples = is_whole ? with_extreme_masks(work.inputs()) : std::vector<Sample>{};
  if (is_whole) run.samples = samples;
  work.calibration = calibrate_int8(
      run, layers,
      is_whole ? all_activations(work.model) : values_to_calibrate(work.model, layers, options, *work.state.selection),
      options.method == QuantizeOptions::Method::Calibrated);
}

}  // namespace

extern const Pass smooth_pass{"smooth", "even out the channels of activations, at the cost of the weights",
                              has_integer_kernels, smooth, [] { return Words{smoothing_rule, spelling_rule}; }};

extern const Pass calibrate_pass{
    "calibrate", "find the ranges of activations, and round weights so that their errors cancel",
    [](const Plan& plan, const Model& model) { return has_integer_kernels(plan, model) && plan.quantize->has_data; },
    calibrate};

}  // namespace onnxsmith
