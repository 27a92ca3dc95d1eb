#pragma once

#include "verify/outcome.h"
#include "verify/verifier.h"

namespace onnxsmith {

// The stage tells who caused a crash.
inline constexpr std::string_view running_reference = "running the original";
inline constexpr std::string_view running_candidate = "running the result";

/// Runs the two models of a check on its input sets, and compares the outputs with those that are wanted.
class CheckRuns {
 public:
  /// Ways to run the original again. They are only needed to explain a difference.
  enum class Probe : uint8_t { Again, Optimized, Perturbed, RoundedWeights, RoundedInputs, RoundedTo16Bits };

  CheckRuns(Runtime& runtime, const VerificationPlan& plan, std::function<void()> before_each)
      : runtime_(runtime), plan_(plan), before_each_(std::move(before_each)) {}

  void add(Feeds feeds, std::vector<Output> wanted);
  const Runs& wanted() const { return wanted_; }
  /// Where a set that is still in use stands among all that were added.
  size_t place_of(size_t set) const { return places_[set]; }

  /// `done` is for the progress bar. Float inputs move by the share `perturbation`.
  Outcome run(const Program& model, const Runnable::Setting& setting, double done, double perturbation = 0);
  /// Each runs once.
  const Outcome& probe(Probe how);

  /// Drops the sets on which the original fails under the runtime's optimizations, as it may where axes of one name
  /// differ: the runtime believes the name. Returns whether some went and some are left.
  bool drop_sets_that_fail_in_use(bool keeps_only_first);

 private:
  Runtime& runtime_;
  const VerificationPlan& plan_;
  std::function<void()> before_each_;
  std::vector<Feeds> feeds_;
  Runs wanted_;
  std::vector<size_t> places_;
  std::map<Probe, Outcome> probes_;
};

}  // namespace onnxsmith
