#include "verify/leniencies.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "verify/masked_rows.h"

namespace onnxsmith {
namespace {

using enum Check::Probe;
using enum Verdict::Cause;

/// Whether an output that moves by `own` for no fault of anyone's may just as well be `off`.
bool explains(const Difference* own, const Difference& off, double tolerance) {
  constexpr double margin = 10;
  if (!own || own->is_within(tolerance) || (!off.fault.empty() && !off.is_decision)) return false;
  return own->is_decision || off.is_decision || margin * own->relative_error > off.relative_error;
}

/// As in a vocoder, where a phase is summed over seconds or taken from a number near zero. Empty if it does not.
std::string how_rounding_moves(Check& check, const Difference& off, double tolerance, bool is_lossy) {
  for (const Check::Probe how :
       is_lossy ? std::vector{RoundedWeights, RoundedInputs, Optimized} : std::vector{Optimized, Perturbed}) {
    const Difference* own = check.probe(how).of(off.output);
    // One draw of the noise may stay within a tolerance that the next one breaks.
    if (!explains(own, off, is_lossy || off.is_decision ? tolerance : 0)) continue;
    return own->fault.empty()
               ? text("rounding alone gives the original a relative error of {:.2g}", own->relative_error)
               : "rounding alone changes an integer output or an output's shape in the original";
  }
  return "";
}

/// Each leniency returns whether it has settled the matter.
struct Leniencies {
  Check& check;
  StageRun& run;
  CheckedOutput& output;
  Difference off;
  const VerificationPlan& plan = check.plan;

  void apply() {
    if (own_16_bit_values() || runtime_changes_original_likewise()) return;
    // No rounding explains another type or a NaN.
    if (!off.fault.empty() && !off.is_decision) return;
    if (raised_tolerance() || fully_masked_rows() || original_differs_from_itself() || amplifies_rounding()) return;
    // Its parts will show whether a quantized graph is right, and the loss as it ships includes what fp16 costs.
    if (check.audit && plan.rounds_to_16_bits && off.fault.empty()) output.verdict.cause = Rounding;
  }

  bool pass() {
    output.verdict = Verdict::same();
    return true;
  }

  /// What the original loses in its own 16-bit values is not the candidate's fault, so that is judged unrounded.
  bool own_16_bit_values() {
    if (run.stage != Stage::Plain || !plan.rounds_to_16_bits || !check.reference_has_16_bit_floats) return false;
    const Difference* own = check.probe(RoundedTo16Bits).of(off.output);
    if (!own || own->is_within(output.tolerance / 2)) return false;
    if (!check.unrounded) {
      check.unrounded = check.run_plain(false);
      check.result.warnings.push_back(
          "the original itself changes when its 16-bit values are rounded as on a GPU, so the check of such outputs "
          "did not round them: " +
          own->describe(output.tolerance / 2));
    }
    const Difference* unrounded = check.unrounded->of(off.output);
    if (unrounded == nullptr) return false;
    output.difference = off = *unrounded;
    return off.is_within(output.tolerance) && pass();
  }

  /// What the runtime does to the original as well is its own fault, and leaves the user no worse off.
  bool runtime_changes_original_likewise() {
    if (run.stage != Stage::Optimized) return false;
    if (!run.from_optimized)
      run.from_optimized = compare_runs(check.probe(Optimized).runs, run.outcome.runs, plan.precisions);
    const Difference* apart = run.from_optimized->of(off.output);
    if (!apart || !apart->is_within(output.tolerance)) return false;
    check.result.warnings.push_back(
        text("{}the original changes in the same way, by a fault of the runtime or because the "
             "inputs do not suit it (see --data): {}",
             at_default_level, off.describe(output.tolerance)));
    output.difference = *apart;
    return pass();
  }

  /// An output earns a higher tolerance by moving as much in the original.
  bool raised_tolerance() {
    constexpr double margin = 4;
    double raised = 10 * plan.tolerance;
    if (!plan.allows_for_noise || !off.is_within(raised)) return false;
    // A model that is built has a fused and a plain form, which round differently in every layer.
    if (!plan.reference.build) {
      const Difference* own = check.probe(Optimized).of(off.output);
      raised = std::min(own ? margin * own->relative_error : 0, raised);
    }
    if (!off.is_within(raised)) return false;
    output.tolerance = raised;
    check.result.tolerance = std::max(check.result.tolerance, raised);
    return pass();
  }

  /// Rows that the last digit of their scores changes in the original may differ by as much.
  bool fully_masked_rows() {
    if (plan.rounds_to_16_bits || !off.fault.empty()) return false;
    const Outcome& jittered = check.probe(JitteredScores);
    const Difference* own = jittered.of(off.output);
    if (!own || !own->fault.empty() || own->relative_error < off.relative_error) return false;
    if (!run.beside_noise)
      run.beside_noise =
          compare_runs(check.wanted(), without_noise(run.outcome.runs, check.wanted(), jittered.runs), plan.precisions);
    const Difference* rest = run.beside_noise->of(off.output);
    if (!rest || !rest->is_within(output.tolerance)) return false;
    output.difference = *rest;
    return pass();
  }

  bool original_differs_from_itself() {
    const Difference* own = check.probe(Again).of(off.output);
    if (!explains(own, off, output.tolerance)) return false;
    output.verdict = {OriginalVaries,
                      "the original gives other results each time it runs: " + own->describe(output.tolerance)};
    return true;
  }

  /// It still differs, but may be judged by parts.
  bool amplifies_rounding() {
    const std::string how = how_rounding_moves(check, off, output.tolerance, plan.rounds_to_16_bits);
    if (how.empty()) return false;
    output.verdict = {Rounding, output.verdict.reason + "; but " + how};
    output.amplifies_rounding = true;
    return true;
  }
};

}  // namespace

void apply_leniencies(Check& check, StageRun& run, CheckedOutput& output, const Difference& off) {
  Leniencies{check, run, output, off}.apply();
}

void excuse_loss_by_parts(Check& check, CheckedOutput& output, const OutputLoss& loss, const Verdict& before) {
  // Quantizing moves numbers a hundred times as far as fp16 does, so any amplification explains its loss.
  const std::string how =
      std::isinf(loss.relative_error) ? "" : how_rounding_moves(check, {loss.output}, fp16_tolerance, true);
  if (how.empty()) return;
  output.verdict.reason += "; " + how;
  output.amplifies_rounding = true;
  output.is_judged_by_parts = check.plan.judges_by_parts && check.audit->keeps_floor();
  if (output.is_judged_by_parts) output.verdict = before;
}

void excuse_rounding_by_parts(CheckedOutput& output) {
  if (output.verdict.cause != Rounding) return;
  output.verdict = Verdict::same();
  output.is_judged_by_parts = true;
}

}  // namespace onnxsmith
