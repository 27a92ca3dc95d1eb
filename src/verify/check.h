#pragma once

#include "verify/verifier.h"

namespace onnxsmith {

/// How one model in one setting did on all trials.
struct Outcome {
  /// An output's worst difference, and the trial that shows it.
  struct Worst : Difference {
    size_t trial = 0;
  };

  /// Why it did not run. It has no runs then.
  std::string failure;
  bool mixes_up_buffers = false;
  Runs runs;
  std::vector<Worst> worst;

  /// Null if the output was not compared.
  const Worst* of(const std::string& output) const;
};

/// Compares each run with the one that it should equal.
Outcome compare_runs(const Runs& wanted, Runs got, Precisions precisions);

/// A check under way. It runs the two models on its input sets, and compares the outputs with those that are wanted.
/// Before each run it saves whether that is the candidate's, and `result`, so that a crash undoes no finding.
class Check {
 public:
  /// Ways to run the original again. They are only needed to explain a difference.
  enum class Probe : uint8_t {
    Again,
    Optimized,
    Perturbed,
    RoundedWeights,
    RoundedInputs,
    RoundedTo16Bits,
    JitteredScores
  };

  /// Runs the original, unless the plan says what is expected.
  Check(Runtime& runtime, const VerificationPlan& planned, const SaveInterim& save);

  /// Empty if the original did not run.
  const Runs& wanted() const { return wanted_; }
  /// Where a set that is still in use stands among all that the original ran on.
  size_t place_of(size_t set) const { return places_[set]; }

  /// `done` is for the progress bar. Float inputs move by the share `perturbation`.
  Outcome run(const Program& model, Runnable::Setting setting, double done, double perturbation = 0);
  /// The candidate without the runtime's optimizations, and under the audit if it is quantized.
  Outcome run_plain(bool rounds_to_16_bits);
  /// Runs the candidate as its users will, and judges a failure to do so. `where` starts that reason.
  Outcome run_in_use(Runnable::Setting setting, std::string_view where);
  /// Drops all sets but the first, which when synthetic gives each name one size. Returns whether any went.
  bool keep_first_set();
  /// Each runs once.
  const Outcome& probe(Probe how);
  /// With zeros for the padding that we added to texts, whose vectors lose more and are no part of any answer.
  Runs without_padding(Runs runs) const;
  /// Whether the candidate's own provider can be used here, which the result then notes.
  bool starts_provider();

  const VerificationPlan& plan;
  Verification result;
  bool reference_has_16_bit_floats = false;
  /// The most of its own picks that the candidate had to give up in a run.
  int64_t changed_picks = 0;
  /// The candidate without rounding, once an output has needed that.
  std::optional<Outcome> unrounded;
  std::optional<QuantizationAudit> audit;

 private:
  std::vector<Trial> run_reference();
  /// Only so does the runtime load the file as a whole.
  Outcome run_unsteered(const Runnable::Setting& setting, std::string_view where);
  /// Drops the sets on which the original fails under the runtime's optimizations, as it may where axes of one name
  /// differ: the runtime believes the name. Returns whether some went and some are left.
  bool drop_sets_that_fail_in_use(bool keeps_only_first);

  Runtime& runtime_;
  const SaveInterim& save_;
  std::vector<Feeds> feeds_;
  Runs wanted_;
  std::vector<size_t> places_;
  std::map<Probe, Outcome> probes_;
};

}  // namespace onnxsmith
