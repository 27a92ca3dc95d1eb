#pragma once

#include "passes/lower/lower.h"
#include "passes/simplify/simplify.h"
#include "pipeline/half_conversion.h"

namespace onnxsmith {

enum class Precision : uint8_t { AsInput, Single, Half };

struct TransformOptions {
  Lowering lowering;
  /// Exactly this opset, if set.
  std::optional<int64_t> opset;
  /// Use the tanh form for erf GELU too.
  bool approximates_gelu = false;
  /// Tried after the simplification rules, and together with them.
  Rules extra_rules;
  Precision precision = Precision::AsInput;
  HalfOptions half;
};

/// The names that `--disable` takes.
std::vector<std::string> rule_names();

/// The order of the passes: simplify, expand, raise, settle the opset, lower, convert to fp16, tidy.
class Transformer {
 public:
  Transformer(Rewriter& rewriter, const TransformOptions& options, const Evaluator& evaluator);

  void simplify();
  /// Leaves the model ready to be written.
  void fit_to_target(const Calibrator& calibrate = {});
  /// The user's promise with the inputs that it covers; known after `simplify`.
  const PaddingPromise& promise() const { return lowering_.promise; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Set if the model was converted to fp16.
  const std::optional<HalfConversion>& half() const { return half_; }

 private:
  int64_t highest_opset() const;
  /// Applies the rules, and simplifies if they changed anything, which it returns.
  bool rewrite(const Rules& rules);
  void settle_source_precision();
  void expand_refused();
  void raise();
  void lower();
  void warn_of_refused();
  void settle_opset();
  void settle_imports();

  Rewriter& rewriter_;
  Model& model_;
  const TransformOptions& options_;
  Lowering lowering_;
  Rules simplification_;
  std::set<std::string, std::less<>> domains_used_before_;
  std::vector<std::string> warnings_;
  std::optional<HalfConversion> half_;
};

}  // namespace onnxsmith
