#pragma once

#include "analysis/statistics.h"
#include "base/diagnostic.h"
#include "compile/npu/npu_result.h"
#include "passes/precision/precision.h"
#include "plan/plan.h"
#include "rewrite/rule_file/user_rules.h"
#include "verify/verdict.h"

namespace onnxsmith {

struct AttentionCensus {
  struct Miss {
    std::string where;
    std::string reason;
  };

  int64_t fused = 0;
  std::vector<Miss> misses;

  int64_t total() const { return fused + std::ssize(misses); }
};

struct Fp16Conversion {
  Fp16Report report;
  bool is_measured = false;
};

struct Quantization {
  QuantizeOptions options;
  /// Counts of matrices.
  std::map<int, int64_t> by_bits;
  /// With scales and zero points.
  double bits_per_weight = 0;
  /// Counts of matrices: static, dynamic, weights_only, tables and blocks.
  std::map<std::string, int64_t> by_form;
  /// Counts of the matrices that came quantized, by the name of their format: with the same levels, and with others.
  std::map<std::string, int64_t> kept;
  std::map<std::string, int64_t> rounded_again;
  /// The largest first.
  std::vector<Skipped> skipped;
  /// Layers whose weights are in int8, but that compute in float.
  std::vector<Skipped> weights_only;
  /// For each matrix with integer kernels, its share in the model's multiplications.
  std::map<std::string, double> work;
  /// For each quantized matrix, the next step up.
  std::map<std::string, QuantizeOptions::Raised> next_steps;
};

/// What came of keeping layers more precise, for a result that missed its error budget.
struct BudgetSearch {
  int attempts = 0;
  /// In the first result, the worst first.
  std::vector<LayerEffect> effects;

  /// With the worst of them raised: as the last attempt failed, or as was measured.
  double least_excess = 0;

  /// NaN where some layer breaks an output outright.
  double share_of(double excess) const {
    return excess /
           std::ranges::fold_left(effects, 0.0, [](double sum, const LayerEffect& each) { return sum + each.excess; });
  }
};

/// The edit with which a result starts to fail its check.
struct Blame {
  Edit edit;
  /// From 1, and out of how many.
  size_t number = 0;
  size_t edits = 0;
  std::string rule_to_disable;
  /// Whether the result passes without that rule.
  bool is_only_fault = false;
  Path reproducer;
  std::string why_no_reproducer;
};

/// The variants that were tried for a budget.
struct Tradeoff {
  struct Variant {
    /// What gives it, in the place of --precision auto.
    std::string flags;
    /// Those of the user that it has no use for.
    std::string dropped_flags;
    Assessment assessment;
    /// By the user's own measure.
    std::optional<double> score;
    /// Why it was not written, or misses the budget.
    std::string fault;
    bool was_made = false;
  };

  std::vector<Variant> variants;
  std::optional<size_t> chosen;
  std::string budget;
  bool prefers_size = false;
};

struct OptimizeResult {
  /// The plan that was followed, as far as reports show it.
  Path input;
  std::string target;
  Precision precision;
  std::vector<const Pass*> passes;

  Path output;
  /// Empty when the weights are inside the output.
  Path data_file;
  Statistics before;
  Statistics after;
  EditLog edits;
  /// How many of them the first simplification made.
  size_t simplifying_edits = 0;
  std::vector<RuleOutcome> user_rules;
  AttentionCensus attention;
  std::vector<std::string> assumptions;
  std::optional<Fp16Conversion> fp16;
  std::optional<Quantization> quantization;
  std::optional<NpuResult> npu;

  /// What it was measured and checked on.
  InputSource inputs;
  Verification verification;
  Assessment assessment;
  /// After --precision auto.
  std::optional<Tradeoff> tradeoff;
  BudgetSearch budget;
  std::optional<Blame> blame;
  std::vector<Diagnostic> warnings;
  bool is_written = false;
  /// What the user is told when the command fails; else empty.
  std::string failure;
  double seconds = 0;

  /// For a result in a staged folder: names its files as they will be once that is published.
  void relocate(const Path& staged, const Path& folder);
};

/// Puts a finished result into words: its failure with advice, and a warning for each thing that was asked for and had
/// less effect than it should.
void add_messages(const Plan& plan, OptimizeResult& result);

}  // namespace onnxsmith
