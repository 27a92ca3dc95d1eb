#pragma once

#include "compile/result.h"
#include "execute/calibration_run.h"
#include "ir/copy.h"
#include "passes/lower/lower.h"
#include "passes/quantize/int8_writer.h"
#include "passes/raise/axis_ties.h"
#include "verify/quantization_audit.h"

namespace onnxsmith {

/// A model on its way through the passes of a plan, with what they hand on to each other. A copy is a checkpoint: it
/// shares the weights, and goes on by itself.
class Compilation {
 public:
  /// The part that refers to nothing in the model.
  struct State {
    Lowering lowering;
    SizeSets size_sets;
    std::vector<UnreadPadding> unread;
    /// The files that hold the original's weights.
    std::vector<Path> data_files;

    // Of the original.
    Assumptions recorded;
    double source_tolerance = 0;
    std::set<std::string, std::less<>> domains_before;
    RuntimeVersion oldest_runtime_before;
    bool had_runtime_norms = false;
    bool had_sparse_initializers = false;
    bool is_rewritable = true;

    bool adopts_fused_operators = true;
    size_t constraints_profiled = 0;
    ForcedOperators forced;
    std::vector<Fp16Report::Rescaled> rescaled;
    std::optional<Selection> selection;

    /// The layers that earlier attempts have shown to lose too much.
    struct Raised {
      std::set<std::string> to_fp32;
      std::map<std::string, QuantizeOptions::Raised> matrices;
    };
    Raised raised;
    /// The check holds int8 to what it usually achieves, and not just to the floor.
    bool aims_high = false;
    /// The check goes on part by part even where that cannot make it pass, for the sake of the message. That is slow,
    /// so it waits while other attempts may follow.
    bool shows_parts = false;
    OptimizeResult result;
  };

  Compilation(const Plan& followed, Runtime& engine, Model prepared, State start);
  Compilation(const Compilation& other) : Compilation(other, exact_copy(other.model)) {}
  Compilation& operator=(const Compilation&) = delete;

  const Plan& plan;
  Runtime& runtime;
  Model model;
  Inference inference;
  Rewriter rewriter;
  AxisTies ties;
  State state;
  UserRules user_rules;
  /// The caller's rules and the user's; and those with ours after them.
  Rules extra_rules;
  Rules simplification;
  Ranges ranges;
  Int8Calibration calibration;
  QuantizedValues quantized;
  NpuCuts npu;

  void simplify() { apply_rules(rewriter, simplification); }
  /// Applies the rules, and simplifies if they changed anything, which it returns.
  bool rewrite(const Rules& rules);
  /// A standard Attention that `--opset` rules out. Its function body would give NaN where the kernel does not.
  bool is_too_new(const Node& node) const;
  /// Spells out the fused operators that the target cannot run.
  void expand_unsupported();
  /// With all that the passes so far ask of their sizes.
  const InputSource& inputs();
  /// Runs the model as it is now, and sets `ranges`.
  void measure();
  CalibrationRun calibration_run() {
    return {runtime, rewriter, state.result.inputs.calibration, plan.job.memory, plan.job.progress};
  }
  LossLimit loss_limit() const;
  /// Known once the model has its names.
  FloatSources float_sources() const;
  void warn(Diagnostic warning) { state.result.warnings.push_back(std::move(warning)); }

 private:
  Compilation(const Compilation& other, ModelCopy copy);
  RuleTester tester();
  void gather_rules();
};

std::set<std::string, std::less<>> domains_in_use(const Model& model);

/// Those of --rules.
std::vector<rule_file::RuleText> read_rules(const Goal& goal);

/// For Pass::rules.
Words names_of(std::initializer_list<Rules> sets);

inline bool always(const Plan& /*plan*/, const Model& /*model*/) { return true; }
inline bool when_optimizing(const Plan& plan, const Model& /*model*/) { return plan.optimizes(); }
inline bool when_quantizing(const Plan& plan, const Model& /*model*/) { return plan.quantize.has_value(); }
inline bool for_npu(const Plan& plan, const Model& /*model*/) { return plan.target.chip != nullptr; }

}  // namespace onnxsmith
