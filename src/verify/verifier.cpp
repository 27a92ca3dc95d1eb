#include "verify/verifier.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"
#include "base/packer.h"
#include "verify/check_runs.h"
#include "verify/layer_effects.h"

namespace onnxsmith {
namespace {

using Level = Session::Level;
using Probe = CheckRuns::Probe;
using enum Judgement::Verdict;
using enum Judgement::Cause;

/// Whether an output that moves by `own` for no fault of anyone's may just as well be `off`.
bool explains(const Difference* own, const Difference& off, double tolerance) {
  constexpr double margin = 10;
  if (!own || own->is_within(tolerance) || (!off.fault.empty() && !off.is_decision)) return false;
  return own->is_decision || off.is_decision || margin * own->relative_error > off.relative_error;
}

/// How much an output gives to compare.
enum class Contents : uint8_t { Nothing, NaNs, Zeros, Numbers };

Contents contents_of(const Output& output) {
  if (std::ranges::none_of(output.tensors, &Tensor::count)) return Contents::Nothing;
  if (!has_numbers({&output, 1})) return Contents::NaNs;
  const auto is_zero = [](const Tensor& tensor) {
    return is_float(tensor.type()) && largest_magnitude(tensor.doubles()) == 0;
  };
  return std::ranges::all_of(output.tensors, is_zero) ? Contents::Zeros : Contents::Numbers;
}

class Verifier {
 public:
  Verifier(Runtime& runtime, const VerificationPlan& plan, const SaveInterim& save)
      : runtime_(runtime), plan_(plan), runs_(runtime, plan, [this, &save] {
          // Whatever has been found so far stands, even if the next run is the last.
          result_.settle();
          save(Packer()(result_).bytes());
        }) {}

  Verification run() {
    result_.runtime_version = runtime_.version();
    result_.tolerance = plan_.tolerance;
    plan_.progress(running_reference, 0);
    const std::vector<Trial> trials = plan_.expected.empty() ? run_reference() : plan_.expected;
    adopt(trials);
    if (!trials.empty()) plan_.expected.empty() ? judge_by_reference() : judge_by_expected();
    conclude();
    return std::move(result_);
  }

 private:
  std::vector<Trial> run_reference() {
    try {
      Chain reference(runtime_, plan_.reference, {}, plan_.memory);
      Trials trials = run_trials(plan_.inputs, [&](std::span<const Feeds> feeds) { return reference.run(feeds); });
      reference_has_16_bit_floats_ = reference.has_16_bit_floats();
      if (trials.done.empty()) result_.whole = {Unchecked, trials.why_none()};
      if (trials.done.size() == 1 && plan_.inputs.given.empty())
        result_.warnings.emplace_back("the original ran on only one set of synthetic inputs; give more with --data");
      return std::move(trials.done);
    } catch (const RunError& error) {
      result_.whole = {Unchecked,
                       text("ONNX Runtime {} cannot load the original: {}", result_.runtime_version, error.cause())};
      return {};
    }
  }

  void adopt(const std::vector<Trial>& trials) {
    for (const auto& [sample, outputs] : trials) {
      runs_.add(sample.feeds, outputs);
      result_.input_sets.push_back(describe(sample));
      for (const Output& output : outputs) {
        if (!contents_.contains(output.name)) result_.differences.push_back({{output.name}, {Same}, plan_.tolerance});
        contents_[output.name] = std::max(contents_[output.name], contents_of(output));
      }
    }
  }

  /// The tolerance that an output earns by moving as much in the original; the planned one if that is not enough.
  double raised_tolerance(const Difference& off) {
    constexpr double margin = 4;
    const double ceiling = 10 * plan_.tolerance;
    if (!plan_.allows_for_noise || !off.is_within(ceiling)) return plan_.tolerance;
    // A model that is built has a fused and a plain form, which round differently in every layer.
    if (plan_.reference.build) return ceiling;
    const Difference* own = runs_.probe(Probe::Optimized).of(off.output);
    const double raised = std::min(own ? margin * own->relative_error : 0, ceiling);
    return off.is_within(raised) ? raised : plan_.tolerance;
  }

  /// As in a vocoder, where a phase is summed over seconds or taken from a number near zero. Empty if it does not.
  std::string how_rounding_moves(const Difference& off, double tolerance, bool is_lossy) {
    using enum Probe;
    for (const Probe how :
         is_lossy ? std::vector{RoundedWeights, RoundedInputs, Optimized} : std::vector{Optimized, Perturbed}) {
      const Difference* own = runs_.probe(how).of(off.output);
      if (!explains(own, off, tolerance)) continue;
      return own->fault.empty() ? text("rounding alone moves the original by {:.2g}", own->relative_error)
                                : "rounding alone changes a decision in the original";
    }
    return "";
  }

  /// For an output that has just been found to differ: lifts or softens the verdict as far as the original warrants.
  void explain(OutputVerdict& output, const Difference& off) {
    if (!off.fault.empty() && !off.is_decision) return;
    if (const double raised = raised_tolerance(off); off.is_within(raised)) {
      output.tolerance = raised;
      static_cast<Judgement&>(output) = {Same};
    } else if (const Difference* own = runs_.probe(Probe::Again).of(off.output); explains(own, off, output.tolerance)) {
      static_cast<Judgement&>(output) = {
          Unchecked, "the original gives other results each time it runs: " + own->describe(output.tolerance)};
    } else if (const std::string how = how_rounding_moves(off, output.tolerance, plan_.rounds_to_16_bits);
               !how.empty()) {
      output.cause = Rounding;
      output.amplifies_rounding = true;
      output.reason += "; but " + how;
    } else if (audit_ && plan_.rounds_to_16_bits && off.fault.empty()) {
      // Its parts will show whether the graph is right, and the loss as it ships includes what fp16 costs.
      output.cause = Rounding;
    }
  }

  using Explain = std::function<void(OutputVerdict&, const Difference&)>;

  /// Gives each output its verdict on one outcome, unless it has a worse one already.
  void judge(const Outcome& outcome, std::string_view setting, const Explain& explain_it, double least_tolerance = 0) {
    if (!outcome.failure.empty()) return result_.whole.worsen({Different, text("{}{}", setting, outcome.failure)});
    for (OutputVerdict& output : result_.differences) {
      const Outcome::Worst* off = outcome.of(output.output);
      if (off == nullptr) continue;
      const double tolerance = std::max(output.tolerance, least_tolerance);
      const bool is_within = off->is_within(tolerance);
      if (setting.empty() || (!is_within && output.verdict == Same)) static_cast<Difference&>(output) = *off;
      if (is_within) continue;
      const Judgement before = output;
      static_cast<Judgement&>(output) = {Different, text("{}{}, on {}", setting, off->describe(tolerance),
                                                         result_.input_sets[runs_.place_of(off->trial)])};
      if (explain_it) explain_it(output, *off);
      if (output.differs() &&
          off->relative_error >= std::exchange(worst_error_, std::max(worst_error_, off->relative_error)))
        result_.worst_set = runs_.place_of(off->trial);
      Judgement worse = before;
      worse.worsen(output);
      static_cast<Judgement&>(output) = worse;
    }
  }

  void judge_by_expected() {
    for (const Level level : plan_.levels) {
      const bool is_plain = level == Level::Unoptimized;
      judge(is_plain ? try_plain(plan_.rounds_to_16_bits) : runs_.run(plan_.candidate, {level}, 0.7),
            is_plain ? "" : optimized_setting, {});
      if (is_plain && audit_ && !audit_->fault().empty()) result_.whole.worsen({Different, audit_->fault()});
    }
  }

  Outcome try_plain(bool rounds_to_16_bits) {
    Runnable::Setting setting{.rounds_to_16_bits = rounds_to_16_bits};
    if (!plan_.float_weights.empty())
      setting.instrument = [&](Rewriter& rewriter) { return audit_.emplace(plan_.float_weights).instrument(rewriter); };
    return runs_.run(plan_.candidate, setting, 0.3);
  }

  /// What an output of the original loses in its own 16-bit values is not the candidate's fault.
  bool is_spoilt_by_own_16_bits(OutputVerdict& output) {
    const Difference* own = runs_.probe(Probe::RoundedTo16Bits).of(output.output);
    if (!own || own->is_within(output.tolerance / 2)) return false;
    if (!unrounded_) {
      unrounded_ = try_plain(false);
      result_.warnings.push_back(
          "the original itself changes when its 16-bit values are rounded as on a GPU, so the check of such outputs "
          "did not round them: " +
          own->describe(output.tolerance / 2));
    }
    const Difference* off = unrounded_->of(output.output);
    if (off == nullptr) return false;
    static_cast<Difference&>(output) = *off;
    if (off->is_within(output.tolerance)) {
      static_cast<Judgement&>(output) = {Same};
    } else {
      explain(output, *off);
    }
    return true;
  }

  void judge_by_reference() {
    Outcome plain = try_plain(plan_.rounds_to_16_bits);
    if (!audit_) plain.runs.clear();
    judge(plain, "", [&](OutputVerdict& output, const Difference& off) {
      if (!plan_.rounds_to_16_bits || !reference_has_16_bit_floats_ || !is_spoilt_by_own_16_bits(output))
        explain(output, off);
    });
    result_.settle();
    if (result_.differs_by(Mismatch)) return;
    if (audit_) return judge_quantization(plain);
    has_provider() ? judge_on_provider() : judge_optimized();
  }

  static constexpr std::string_view optimized_setting = "at ONNX Runtime's default optimization level, ";

  /// Runs the candidate as its users will, and judges a failure to do so.
  Outcome try_in_use(const Runnable::Setting& setting, std::string_view where) {
    Outcome outcome = runs_.run(plan_.candidate, setting, 0.6);
    if (outcome.failure.empty()) return outcome;
    // The CPU provider widens fp16 inputs into buffers that it shares by the names of their axes. The first synthetic
    // set gives each name one size.
    const bool shares_by_name =
        plan_.rounds_to_16_bits && plan_.inputs.given.empty() && outcome.failure.contains("re-use buffer");
    if (runs_.drop_sets_that_fail_in_use(shares_by_name)) outcome = runs_.run(plan_.candidate, setting, 0.6);
    if (outcome.failure.empty()) return outcome;
    const bool is_its_own = runs_.probe(Probe::Optimized).failure.empty();
    result_.whole.worsen({is_its_own ? Different : Unchecked,
                          text("{}{}{}", where, outcome.failure, is_its_own ? "" : "; so does the original")});
    return outcome;
  }

  /// What the runtime does to the original as well is its own fault, and leaves the user no worse off.
  void judge_optimized() {
    const Outcome optimized = try_in_use({plan_.level_in_use()}, optimized_setting);
    if (!optimized.failure.empty()) return;
    std::optional<Outcome> in_use;
    judge(optimized, optimized_setting, [&](OutputVerdict& output, const Difference& off) {
      if (!in_use) in_use = compare_runs(runs_.probe(Probe::Optimized).runs, optimized.runs, plan_.precisions);
      const Difference* apart = in_use->of(off.output);
      if (!apart || !apart->is_within(output.tolerance)) return explain(output, off);
      result_.warnings.push_back(
          text("{}the original changes in the same way, by a fault of the runtime or because the "
               "inputs do not suit it (see --data): {}",
               optimized_setting, off.describe(output.tolerance)));
      static_cast<Difference&>(output) = *apart;
      static_cast<Judgement&>(output) = {Same};
    });
  }

  /// Whether the candidate's own provider can be used here.
  bool has_provider() {
    if (unrounded_ || !runtime_.has_provider(plan_.provider)) return false;
    const std::string cause = why_provider_fails(runtime_, plan_.provider);
    if (!cause.empty())
      result_.warnings.push_back(
          text("the runtime's {} does not start, so the check ran on the CPU only: {}", plan_.provider, cause));
    if (cause.empty()) result_.provider = plan_.provider;
    return cause.empty();
  }

  void judge_on_provider() {
    // GPUs multiply fp32 matrices with the ten bits of fp16.
    constexpr double gpu_tolerance = 1e-2;
    const Outcome outcome = runs_.run(plan_.candidate, {.level = Level::Default, .provider = plan_.provider}, 0.6);
    judge(
        outcome, text("on {}, ", plan_.provider),
        [&](OutputVerdict& output, const Difference& off) { explain(output, off); }, gpu_tolerance);
  }

  std::vector<OutputLoss> losses_in(const Runs& runs) const {
    LossMeter meter(plan_.logit_outputs, plan_.lone_labels);
    for (size_t set = 0; set < runs.size(); ++set) meter.add(runs_.wanted()[set], runs[set]);
    return meter.losses();
  }

  /// `with_floats` is the candidate's outcome with its float weights put back.
  void judge_quantization(const Outcome& with_floats) {
    const std::vector<OutputLoss> least_losses = losses_in(with_floats.runs);
    constexpr size_t most_named = 5;
    result_.worst_layers = audit_->layers();
    result_.worst_layers.resize(std::min(result_.worst_layers.size(), most_named));
    if (const std::string fault = audit_->fault(); !fault.empty()) return result_.whole.worsen({Different, fault});
    const bool rounds = plan_.rounds_to_16_bits && !unrounded_;
    const bool is_on_provider = has_provider();
    const Outcome shipped = try_in_use(
        {is_on_provider ? Level::Default : plan_.level_in_use(), rounds, is_on_provider ? plan_.provider : ""},
        "as it ships, ");
    if (!shipped.failure.empty()) return;
    if (const std::string layer = audit_->unreached(); !layer.empty())
      result_.whole.worsen(
          {Unchecked,
           text("no input reaches the layer '{}', so its loss is unknown; give some that do with --data", layer)});
    result_.losses = losses_in(shipped.runs);
    if (const auto [reason, ruined] = audit_->ruined_by_activations(); !ruined.empty()) {
      result_.layer_effects = ruined;
      return result_.whole.worsen({Different, reason, Loss});
    }
    const std::set<std::string> failing = judge_losses();
    const auto excess_of = [&](const std::vector<OutputLoss>& losses) {
      double most = 0;
      for (const OutputLoss& loss : losses)
        most = std::max(most, failing.contains(loss.output) ? plan_.loss_limit.excess(loss) : 0);
      return most;
    };
    // No choice of layers can do better than floats in all of them.
    if (failing.empty() || excess_of(least_losses) > 1) return;
    const auto measure = [&](const std::set<std::string>& quantized) {
      Runnable::Setting setting{.rounds_to_16_bits = rounds};
      setting.instrument = [&](Rewriter& rewriter) {
        put_floats_back(rewriter, plan_.float_weights, quantized);
        return Watch{};
      };
      return excess_of(losses_in(runs_.run(plan_.candidate, setting, 0.9).runs));
    };
    result_.layer_effects = find_layer_effects(audit_->own_errors(), excess_of(result_.losses), measure);
  }

  /// Returns the outputs that lose too much.
  std::set<std::string> judge_losses() {
    std::set<std::string> failing;
    for (OutputVerdict& output : result_.differences) {
      const auto loss = std::ranges::find(result_.losses, output.output, &OutputLoss::output);
      if (loss == result_.losses.end() || plan_.loss_limit.excess(*loss) <= 1) continue;
      const Judgement before = output;
      static_cast<Judgement&>(output) = {Different, plan_.loss_limit.describe(*loss), Loss};
      // Quantizing moves numbers a hundred times as far as fp16 does, so any amplification explains its loss.
      const Difference slight{output.output};
      const std::string how = std::isinf(loss->relative_error) ? "" : how_rounding_moves(slight, fp16_tolerance, true);
      if (!how.empty()) output.reason += "; " + how;
      output.amplifies_rounding = output.amplifies_rounding || !how.empty();
      if (!how.empty() && plan_.judges_by_parts && audit_->keeps_floor()) {
        static_cast<Judgement&>(output) = before;
        output.is_judged_by_parts = true;
      } else {
        failing.insert(output.output);
      }
    }
    return failing;
  }

  void conclude() {
    using enum Contents;
    const bool is_blank =
        std::ranges::all_of(contents_ | std::views::values, [](Contents each) { return each <= NaNs; });
    const bool is_lossy = audit_ || (plan_.precisions == Precisions::Different && plan_.rounds_to_16_bits);
    for (OutputVerdict& output : result_.differences) {
      const Contents contents = contents_[output.output];
      if (is_blank) {
        output.worsen({Unchecked,
                       "every output of the original is empty or NaN, so nothing was compared; give other inputs with "
                       "--data"});
      } else if (plan_.expected.empty() && (contents == NaNs || (contents == Zeros && is_lossy))) {
        output.worsen({Unchecked, text("the original's output '{}' is all {}, so nothing was compared there; give "
                                       "other inputs with --data",
                                       output.output, contents == NaNs ? "NaN" : "zeros")});
      }
    }
    result_.settle();
    if (result_.verdict == Different || result_.tolerance <= plan_.tolerance) return;
    result_.warnings.push_back(
        text("output '{}' amplifies rounding errors, so the check allowed it {:.1e} instead of {:.1e}",
             std::ranges::max(result_.differences, {}, &OutputVerdict::tolerance).output, result_.tolerance,
             plan_.tolerance));
  }

  Runtime& runtime_;
  const VerificationPlan& plan_;
  CheckRuns runs_;
  Verification result_;
  std::map<std::string, Contents> contents_;
  double worst_error_ = 0;
  bool reference_has_16_bit_floats_ = false;
  /// The candidate without rounding, once an output has needed that.
  std::optional<Outcome> unrounded_;
  std::optional<QuantizationAudit> audit_;
};

}  // namespace

Verification verify(Runtime& runtime, VerificationPlan plan) {
  Verification result{.runtime_version = runtime.version(), .tolerance = plan.tolerance};
  // A GPU's driver maps far more than it uses.
  const MemoryLimit enforced = runtime.has_provider(plan.provider) ? MemoryLimit{} : plan.memory;
  const Progress progress = plan.progress;
  const auto work = [&](const Progress& report, const SaveInterim& save) {
    plan.progress = report;
    Verification found = Verifier(runtime, plan, save).run();
    return Packer()(found).bytes();
  };
  const Ending ending = run_in_sandbox(work, enforced, progress);
  if (const auto& latest = ending.answer ? ending.answer : ending.interim) Packer{*latest}(result);
  if (ending.answer) return result;
  if (ending.ran_out_of_memory) {
    result.whole.worsen({Unchecked, out_of_memory_reason(plan.memory)});
  } else if (ending.stage == running_candidate) {
    result.whole.worsen({Different, text("it crashes ONNX Runtime {} ({})", result.runtime_version, ending.crash)});
  } else if (!ending.interim && plan.inputs.given.empty() && plan.inputs.first_attempt == 0) {
    plan.inputs.first_attempt = 1;
    return verify(runtime, plan);
  } else {
    result.whole.worsen(
        {Unchecked, text("the original crashes ONNX Runtime {} ({})", result.runtime_version, ending.crash)});
  }
  // The steps that did not run might have failed any output.
  for (OutputVerdict& output : result.differences) output.worsen({Unchecked, result.whole.reason});
  result.settle();
  return result;
}

}  // namespace onnxsmith
