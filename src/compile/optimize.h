#pragma once

#include "analysis/statistics.h"
#include "compile/attention_census.h"
#include "compile/npu/npu_options.h"
#include "compile/npu/npu_result.h"
#include "passes/surgery/pins.h"
#include "publish/destination.h"
#include "rewrite/rule_file/user_rules.h"
#include "verify/verifier.h"

namespace onnxsmith {

/// An operator type that stays in fp32, in one component of a folder or in all.
struct ForcedOperator {
  std::string component = "*";
  std::string type;

  bool is_for(std::string_view name) const { return component == "*" || component == name; }
};

/// A model that is built rather than read. It may hold private operators.
struct ModelSource {
  std::function<Model()> build;
  /// To measure and check it on.
  std::vector<DataSet> inputs;
  bool has_real_inputs = false;

  /// With standard operators only and no other rewrite, so that it shares little with an optimized form.
  Model spelled_out() const;
};

struct OptimizeOptions : JobOptions {
  TransformOptions transform;
  NpuOptions npu;
  Pins pins;
  /// For a model that a build has moved or edited: where the samples of its source are, the diffusers folder that it is
  /// a component of, and the new names of inputs by their old ones.
  Path samples;
  Path pipeline_part;
  std::map<std::string, std::string> renamed_inputs;
  /// Samples that fit, in the place of `data`.
  std::vector<DataSet> sample_sets;
  std::vector<Path> rule_files;
  std::vector<std::string> disabled_rules;
  bool freeze_initializers = false;
  /// Inputs of int64 become int32.
  bool narrows_inputs = false;
  bool require_fused = false;
  bool calibrate = true;
  std::vector<ForcedOperator> forced;
  /// For quantizing, and how often layers have been raised to meet it.
  LossLimit loss_limit;
  int raising_attempts = 0;
  /// Where an output amplifies rounding, a lossy result passes if each of its parts does.
  bool judges_by_parts = false;

  /// Then `input` only names it in messages.
  std::optional<ModelSource> source;

  /// After a failed check, find the edit that causes it.
  bool finds_blame = false;
  /// Where its reproducer goes; by default a new temporary folder.
  Path reproducer;
  /// After so many edits, no optional rule applies.
  size_t most_edits = SIZE_MAX;
  /// To run on, in the place of those that would be found for the model.
  std::optional<InputSource> fixed_inputs;

  /// For a model of a folder: its name there, and what its neighbours would feed it.
  std::string component;
  Examples examples;

  /// A lone file answers to its own name and to its folder's, as "unet" does for unet/model.onnx.
  bool is_meant_by(const ForcedOperator& forced) const;
  bool has_real_inputs() const { return source ? source->has_real_inputs : !data.empty() || !sample_sets.empty(); }
  bool runs_model() const {
    if (transform.lowering.target.chip) return verify || npu.quantizes;
    if (transform.quantize && transform.quantize->method == QuantizeOptions::Method::Calibrated) return true;
    return verify ||
           (calibrate && (transform.precision == Precision::Fp16 || transform.lowering.target.computes_in_fp16));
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

struct OptimizeResult {
  Path input;
  Path output;
  /// Empty when the weights are inside the output.
  Path data_file;
  std::string target;
  Statistics before;
  Statistics after;
  EditLog edits;
  /// How many of them the first simplification made.
  size_t simplifying_edits = 0;
  std::vector<RuleOutcome> user_rules;
  AttentionCensus attention;
  std::vector<std::string> assumptions;
  /// Set if the model was converted to fp16.
  std::optional<Fp16Conversion> half;
  std::optional<Quantization> quantization;
  std::optional<NpuResult> npu;
  enum class Inputs : uint8_t { Synthetic, FromPipeline, Real };
  Inputs inputs = Inputs::Synthetic;
  InputSource checked_on;
  Verification verification;
  std::optional<Blame> blame;
  std::vector<std::string> warnings;
  /// Something that a warning tells of was left undone for lack of memory.
  bool is_short_of_memory = false;
  /// Why nothing was written: a check failed, or one that was required could not be made. Empty on success.
  std::string failure;
  /// The model stays whatever becomes of compiling it.
  bool is_kept = false;
  double seconds = 0;

  bool is_written() const { return failure.empty() || is_kept; }
  /// For a result in a staged folder: names its files as they will be once that is published.
  void relocate(const Path& staged, const Path& folder);
};

/// The names that `--disable` takes, the user's own rules included.
std::vector<std::string> optional_rules(const OptimizeOptions& options);

/// Refuses options that contradict each other.
void check_options(const OptimizeOptions& options);
OptimizeResult optimize(const OptimizeOptions& options);

}  // namespace onnxsmith
