#include "verify/verifier.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/packer.h"
#include "verify/leniencies.h"
#include "verify/quantization_check.h"

namespace onnxsmith {
namespace {

using Level = Session::Level;
using enum Verdict::Cause;

class Verifier : Check {
 public:
  using Check::Check;

  Verification verify() {
    for (const Output& output : wanted() | std::views::join) {
      if (contents_.try_emplace(output.name).second)
        result.outputs.push_back({{output.name}, Verdict::same(), plan.tolerance});
    }
    if (!wanted().empty()) plan.expected.empty() ? judge_by_reference() : judge_by_expected();
    conclude();
    return std::move(result);
  }

 private:
  /// Of the sets that a run has answered.
  void note_contents(const Outcome& outcome) {
    for (size_t set = 0; set < wanted().size(); ++set) {
      if (outcome.failure.empty() && outcome.runs[set].empty()) continue;
      for (const Output& output : wanted()[set]) {
        // A selection is no proof that anything was compared.
        if (!output.is_inner) contents_[output.name] = std::max(contents_[output.name], contents_of(output));
      }
    }
  }

  /// Gives each output its verdict on one run, unless it has a worse one already.
  void judge(StageRun& run) {
    // GPUs multiply fp32 matrices with the ten bits of fp16.
    const double least_tolerance = run.stage == Stage::OnProvider ? 1e-2 : 0;
    const std::string where = run.stage == Stage::OnProvider
                                  ? text("on {}, ", plan.provider)
                                  : std::string(run.stage == Stage::Plain ? "" : at_default_level);
    if (!run.outcome.failure.empty()) return result.whole.worsen({Mismatch, where + run.outcome.failure});
    for (CheckedOutput& output : result.outputs) {
      const Outcome::Worst* off = run.outcome.of(output.difference.output);
      if (off == nullptr) continue;
      const double tolerance = std::max(output.tolerance, least_tolerance);
      const bool is_within = off->is_within(tolerance);
      if (run.stage == Stage::Plain || (!is_within && output.verdict.is_same())) output.difference = *off;
      if (is_within) continue;
      const size_t set = place_of(off->trial);
      Verdict worst = std::exchange(
          output.verdict, {Mismatch, text("{}{}, on {}", where, off->describe(tolerance), result.input_sets[set])});
      if (plan.expected.empty()) apply_leniencies(*this, run, output, *off);
      if (output.verdict.differs() && off->relative_error >= worst_error_) {
        worst_error_ = off->relative_error;
        result.worst_set = set;
      }
      worst.worsen(output.verdict);
      output.verdict = worst;
    }
  }

  void judge_by_expected() {
    for (const Level level : plan.levels) {
      const bool is_plain = level == Level::Unoptimized;
      const auto start = [&] {
        return is_plain ? run_plain(plan.rounds_to_16_bits) : run(plan.candidate, {level}, 0.7);
      };
      StageRun each{is_plain ? Stage::Plain : Stage::Optimized, start()};
      // The runtime shares buffers by the names of axes, so the original's own file fails on such sizes too.
      const bool is_synthetic = plan.expected[0].sample.origin.empty();
      if (is_plain && is_synthetic && each.outcome.mixes_up_buffers && keep_first_set()) each.outcome = start();
      note_contents(each.outcome);
      judge(each);
      if (is_plain && audit && !audit->fault().empty()) result.whole.worsen({Mismatch, audit->fault()});
    }
  }

  void judge_by_reference() {
    StageRun plain{Stage::Plain, run_plain(plan.rounds_to_16_bits)};
    note_contents(plain.outcome);
    judge(plain);
    if (!audit) plain.outcome.runs.clear();
    if (result.verdict().cause == Mismatch) return;
    if (audit) return judge_quantization(*this, plain.outcome.runs);
    if (starts_provider()) {
      StageRun there{Stage::OnProvider, run(plan.candidate, {.level = Level::Default, .provider = plan.provider}, 0.6)};
      return judge(there);
    }
    StageRun optimized{Stage::Optimized, run_in_use({plan.level_in_use()}, at_default_level)};
    if (optimized.outcome.failure.empty()) judge(optimized);
  }

  void conclude() {
    using enum Contents;
    // The model's own outputs speak for those inside it that are in order.
    for (const Output& output : wanted() | std::views::join | std::views::filter(&Output::is_inner)) {
      std::erase_if(result.outputs, [&](const CheckedOutput& each) {
        return each.difference.output == output.name && each.verdict.is_same();
      });
    }
    const bool is_blank =
        std::ranges::all_of(contents_ | std::views::values, [](Contents each) { return each <= NaNs; });
    const bool is_lossy = audit || (plan.precisions == Precisions::Different && plan.rounds_to_16_bits);
    for (CheckedOutput& output : result.outputs) {
      const Contents contents = contents_[output.difference.output];
      if (is_blank) {
        output.verdict.worsen(
            {NothingToCompare,
             "every output of the original is empty or NaN, so nothing was compared; give other inputs with "
             "--data"});
      } else if (plan.expected.empty() && (contents == NaNs || (contents == Zeros && is_lossy))) {
        output.verdict.worsen(
            {NothingToCompare, text("the original's output '{}' is all {}, so nothing was compared there; give "
                                    "other inputs with --data",
                                    output.difference.output, contents == NaNs ? "NaN" : "zeros")});
      }
    }
    if (changed_picks > 0)
      result.warnings.push_back(
          text("{} of the result's picks are other objects than the original's, or in other places. They are judged by "
               "their scores, and the figures for the outputs are with the original's picks",
               changed_picks));
    if (result.verdict().differs() || result.tolerance <= plan.tolerance) return;
    result.warnings.push_back(
        text("output '{}' amplifies rounding errors, so the check allowed it {:.1e} instead of {:.1e}",
             std::ranges::max(result.outputs, {}, &CheckedOutput::tolerance).difference.output, result.tolerance,
             plan.tolerance));
  }

  std::map<std::string, Contents> contents_;
  double worst_error_ = 0;
};

}  // namespace

Verification verify(Runtime& runtime, VerificationPlan plan) {
  Verification result{.whole = Verdict::same(), .runtime_version = runtime.version(), .tolerance = plan.tolerance};
  // A GPU's driver maps far more than it uses.
  const bool starts = runtime.has_provider(plan.provider) && runtime.try_provider(plan.provider).failure.empty();
  const MemoryLimit enforced = starts ? MemoryLimit{} : plan.memory;
  const Progress progress = plan.progress;
  const auto work = [&](const Progress& report, const SaveInterim& save) {
    plan.progress = report;
    Verification found = Verifier(runtime, plan, save).verify();
    return Packer()(found).bytes();
  };
  const Ending ending = run_in_sandbox(work, enforced, progress);
  if (ending.answer) {
    Packer{*ending.answer}(result);
    return result;
  }
  bool was_running_candidate = false;
  if (ending.interim) Packer{*ending.interim}(was_running_candidate, result);
  if (ending.cause.is_out_of_memory()) {
    result.whole.worsen({OutOfMemory, ending.cause.text});
  } else if (was_running_candidate) {
    result.whole.worsen({Mismatch, ending.failure("it", result.runtime_version).text});
  } else if (!ending.interim && plan.inputs.has_synthetic() && plan.inputs.first_attempt == 0) {
    plan.inputs.first_attempt = 1;
    return verify(runtime, plan);
  } else {
    result.whole.worsen({OriginalCrashes, ending.failure("the original", result.runtime_version).text});
  }
  // The steps that did not run might have failed any output.
  for (CheckedOutput& output : result.outputs)
    output.verdict.worsen({result.whole.differs() ? Verdict::Cause::Skipped : result.whole.cause, result.whole.reason});
  return result;
}

}  // namespace onnxsmith
