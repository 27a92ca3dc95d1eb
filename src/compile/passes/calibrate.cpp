#include "compile/compilation.h"
#include "execute/int8_calibration.h"
#include "passes/quantize/int8_spellings.h"
#include "passes/quantize/norm_bounds.h"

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
  if (options.has_data) {
    smooth_channels(work.rewriter, layers_of(work), std::bind_front(measure_channels, work.calibration_run()));
  } else if (options.activations == QuantizeOptions::Activations::Auto) {
    work.calibration.ranges =
        bound_by_norms(work.rewriter, find_integer_products(work.model, options, *work.state.selection));
  }
}

void calibrate(Compilation& work) {
  const QuantizeOptions& options = *work.plan.quantize;
  const std::vector<Int8Layer> layers = layers_of(work);
  if (layers.empty()) return;
  work.calibration = calibrate_int8(work.calibration_run(), layers,
                                    values_to_calibrate(work.model, layers, options, *work.state.selection),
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
