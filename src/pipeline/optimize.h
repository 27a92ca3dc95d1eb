#pragma once

#include "analysis/statistics.h"
#include "measure/verifier.h"
#include "passes/surgery/pins.h"
#include "pipeline/attention_census.h"

namespace onnxsmith {

/// An operator type that stays in fp32, in one component of a folder or in all.
struct ForcedOperator {
  std::string component = "*";
  std::string type;

  bool is_for(std::string_view name) const { return component == "*" || component == name; }
};

struct OptimizeOptions {
  Path input;
  Path output;
  TransformOptions transform;
  Pins pins;
  std::vector<std::string> disabled_rules;
  bool freeze_initializers = false;
  bool external_data = false;
  bool overwrite = false;

  bool require_fused = false;
  bool verify = true;
  bool require_verified = false;
  Path data;
  Path runtime;
  Progress progress = no_progress;
  bool calibrate = true;
  std::vector<ForcedOperator> forced;
  /// By default it follows the precision.
  std::optional<double> tolerance;
  /// For the loss of quantizing.
  std::optional<double> max_error;
  MemoryLimit memory;
  /// For a model of a folder: its name there, and what its neighbours would feed it.
  std::string component;
  Examples examples;

  bool runs_model() const {
    if (transform.quantize && transform.quantize->method == QuantizeOptions::Method::Calibrated) return true;
    return verify || (calibrate && (transform.precision == Precision::Half || transform.lowering.target.is_gpu()));
  }
};

struct OptimizeResult {
  Path input;
  Path output;
  /// Empty when the weights are inside the output.
  Path data_file;
  std::string target;
  Statistics before;
  Statistics after;
  EditLog edits;
  AttentionCensus attention;
  std::vector<std::string> assumptions;
  /// Set if the model was converted to fp16.
  std::optional<HalfConversion> half;
  std::optional<Quantization> quantization;
  enum class Inputs : uint8_t { MadeUp, FromPipeline, Real };
  Inputs inputs = Inputs::MadeUp;
  Verification verification;
  std::vector<std::string> warnings;
  /// Why nothing was written: a check failed, or one that was required could not be made. Empty on success.
  std::string failure;
  double seconds = 0;
};

/// Refuses options that contradict each other.
void check_options(const OptimizeOptions& options);
OptimizeResult optimize(const OptimizeOptions& options);

}  // namespace onnxsmith
