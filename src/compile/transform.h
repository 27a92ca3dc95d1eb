#pragma once

#include "compile/half_conversion.h"
#include "compile/quantization.h"
#include "compile/rule_catalogue.h"
#include "passes/lower/lower.h"
#include "passes/raise/axis_ties.h"
#include "passes/simplify/simplify.h"
#include "verify/quantization_audit.h"

namespace onnxsmith {

enum class Precision : uint8_t { AsInput, Fp32, Fp16 };

struct TransformOptions {
  Lowering lowering;
  /// Exactly this opset, if set.
  std::optional<int64_t> opset;
  /// Use the tanh form for erf GELU too.
  bool approximates_gelu = false;
  /// Tried on their own first, and then before the simplification rules wherever those run.
  Rules extra_rules;
  /// Applied after all else.
  Rules final_rules;
  Precision precision = Precision::AsInput;
  Fp16Options half;
  std::optional<QuantizeOptions> quantize;
  /// No other pass runs.
  bool only_quantizes = false;
  /// What an NPU's limits must hold for.
  SizeSets size_sets;
};

/// How the warning about a pattern of `--include` or `--exclude` ends.
inline constexpr std::string_view unmatched_pattern = "names no layer with weights";

/// The order of the passes: simplify, expand, raise, settle the opset, lower, convert to fp16, quantize.
class Transformer {
 public:
  Transformer(Rewriter& rewriter, const TransformOptions& options, const Evaluator& evaluator);

  void simplify();
  /// Leaves the model ready to be written.
  void fit_to_target(const RangeMeter& calibrate = {}, const LayerCalibrator& calibrate_layers = {});
  /// The user's promise with the inputs that it covers; known after `simplify`.
  const PaddingPromise& promise() const { return lowering_.promise; }
  AxisTies& ties() { return ties_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Set if the model was converted to fp16.
  const std::optional<Fp16Conversion>& half() const { return half_; }
  const std::optional<Quantization>& quantization() const { return quantization_; }
  /// Known after `fit_to_target`.
  FloatWeights float_weights() const;
  /// Names an operator of the result that the target cannot run; empty when there is none.
  std::string why_unfit() const;

 private:
  int64_t highest_opset() const;
  /// Applies the rules, and simplifies if they changed anything, which it returns.
  bool rewrite(const Rules& rules);
  void apply_extra_rules();
  void settle_source_precision();
  void expand_refused();
  void raise();
  void lower();
  void prepare_to_quantize();
  void fuse_and_convert(const RangeMeter& calibrate);
  void fit_to_chip();
  void settle_opset();
  void settle_imports();
  /// Records the oldest release that runs the result, if the original was loaded by an older one.
  void settle_runtime(RuntimeVersion loaded_before);

  Rewriter& rewriter_;
  Model& model_;
  const TransformOptions& options_;
  Lowering lowering_;
  Rules simplification_;
  std::set<std::string, std::less<>> domains_used_before_;
  std::vector<std::string> warnings_;
  std::optional<Fp16Conversion> half_;
  std::optional<Selection> selection_;
  std::optional<Quantization> quantization_;
  QuantizedConstants quantized_;
  AxisTies ties_{rewriter_};
};

}  // namespace onnxsmith
