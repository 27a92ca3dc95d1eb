#pragma once

#include "passes/lower/lower.h"
#include "passes/simplify/simplify.h"

namespace onnxsmith {

struct TransformOptions {
  Lowering lowering;
  /// Exactly this opset, if set.
  std::optional<int64_t> opset;
  /// Use the tanh form for erf GELU too.
  bool approximates_gelu = false;
  /// Tried after the simplification rules, and together with them.
  Rules extra_rules;
};

/// The names that `--disable` takes.
std::vector<std::string> rule_names();

/// The order of the passes: simplify, raise, settle the opset, lower, tidy.
class Transformer {
 public:
  Transformer(Rewriter& rewriter, const TransformOptions& options, const Evaluator& evaluator);

  void simplify();
  /// Leaves the model ready to be written.
  void fit_to_target();
  /// The user's promise with the inputs that it covers; known after `simplify`.
  const PaddingPromise& promise() const { return lowering_.promise; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  int64_t highest_opset() const;
  void raise();
  void settle_opset();
  void settle_imports();

  Rewriter& rewriter_;
  Model& model_;
  const TransformOptions& options_;
  Lowering lowering_;
  Rules simplification_;
  std::set<std::string, std::less<>> domains_used_before_;
  std::vector<std::string> warnings_;
};

}  // namespace onnxsmith
