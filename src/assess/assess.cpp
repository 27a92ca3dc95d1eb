#include "assess/assess.h"

#include <algorithm>
#include <ranges>

#include "assess/speed.h"
#include "base/error.h"

namespace onnxsmith {
namespace {

/// The original and the result, loaded side by side.
class Contest {
 public:
  Contest(Runtime& runtime, const AssessmentPlan& plan)
      : half_{plan.venue.memory.bytes() / 2},
        is_timed_(plan.venue.why_untimed.empty()),
        result_(runtime, plan.candidate, plan.venue.setting, half_) {
    const Runnable::Setting usual = plan.venue.for_original();
    plan.reference.build ? original_.emplace(runtime, plan.reference.build(), usual, half_)
                         : original_.emplace(runtime, plan.reference.files.at(0), usual, half_);
  }

  /// While `is_judged`, both run whether or not they can be timed, and their outputs are kept.
  Race race(std::span<const Sample> samples) {
    return Race([this, samples](bool is_result, size_t input) {
      Runnable& model = is_result ? result_ : *original_;
      const auto start = is_timed_ ? model.seconds() : std::nullopt;
      if (start || is_judged) (is_result ? got : wanted) = model.run({&samples[input].feeds, 1}).at(0);
      return start ? *model.seconds() - *start : 0;
    });
  }

  bool is_judged = false;
  std::vector<Output> wanted;
  std::vector<Output> got;

 private:
  MemoryLimit half_;
  bool is_timed_;
  Runnable result_;
  std::optional<Runnable> original_;
};

Findings measure(Runtime& runtime, const AssessmentPlan& plan, const InputSource& inputs, bool judges,
                 const Progress& progress) {
  // Synthetic sizes say less, so they get less time.
  const double seconds = inputs.measured.empty() ? 0.2 : 0.7;
  const std::vector samples = inputs.measured.empty() ? std::vector{timed_sample(inputs).value()} : inputs.measured;
  Contest contest(runtime, plan);
  Race race = contest.race(samples);
  QualityMeter meter(inputs, plan.clues);
  contest.is_judged = true;
  for (size_t i = 0; judges && i < samples.size(); ++i) {
    progress("measuring speed and quality", static_cast<double>(i) / static_cast<double>(samples.size()));
    race.round(i);
    meter.add(i, contest.wanted, contest.got);
  }
  contest.is_judged = false;
  Findings found{.run = race.finish(samples.size(), seconds), .scores = meter.finish()};
  if (inputs.step) found.token = contest.race({&*inputs.step, 1}).finish(1, seconds / 2);
  return found;
}

std::string batch_text(const Sample& sample, const std::string& kind) {
  if (sample.portion.is_step) return "one token";
  if (kind.empty())
    return (sample.origin.empty() ? "synthetic inputs of " : "inputs such as ") + describe({.feeds = sample.feeds});
  const int64_t items = items_in(sample);
  return items == 1 ? "one " + kind.substr(0, kind.size() - 1) : text("a batch of {} {}", items, kind);
}

}  // namespace

std::optional<Sample> timed_sample(const InputSource& inputs) {
  if (!inputs.measured.empty()) return inputs.measured[0];
  if (!inputs.given.empty()) return inputs.given[0];
  try {
    // The tamer attempt is the one that models reject least, and a timing does not depend on the numbers.
    return make_sample(inputs.profile, {.set = 1, .attempt = 1});
  } catch (const RunError&) {
    return std::nullopt;
  }
}

static void pack(Packer& packer, Findings& found) { packer(found.run, found.token, found.scores, found.failure); }

Assessment assess_in_sandbox(const std::function<Findings(const Progress&)>& measure, const Venue& venue,
                             const InputSource& inputs, Judging judging) {
  const auto work = [&](const Progress& report) {
    Findings found;
    try {
      found = measure(report);
    } catch (const RunError& error) {
      found.failure = error.cause();
    }
    return Packer()(found).bytes();
  };
  const Ending ending = run_in_sandbox(work, venue.memory, venue.progress);
  Findings found{.failure = ending.cause.text};
  if (ending.answer) Packer{*ending.answer}(found);
  Assessment assessment{{found.run, found.token, venue.why_untimed.empty() ? found.failure : venue.why_untimed}};
  if (found.run)
    assessment.speed.note =
        batch_text(timed_sample(inputs).value(), inputs.measured.empty() ? "" : inputs.provenance.kind);
  if (assessment.speed.note.empty()) assessment.speed.note = "it does not run as a whole here, within the memory limit";
  if (!judging.measures_quality) return assessment;
  assessment.why_no_quality = found.failure;
  if (found.failure.empty()) assessment.quality = quality_of(found.scores, inputs, judging.was_calibrated);
  return assessment;
}

Assessment assess(Runtime& runtime, const AssessmentPlan& plan, const InputSource& inputs) {
  if (!timed_sample(inputs)) return {{.note = "it has no inputs to run on"}};
  const bool judges = plan.judging.measures_quality && !inputs.measured.empty();
  if (!judges && !plan.venue.why_untimed.empty()) return {{.note = plan.venue.why_untimed}};
  return assess_in_sandbox([&](const Progress& report) { return measure(runtime, plan, inputs, judges, report); },
                           plan.venue, inputs, {judges, plan.judging.was_calibrated});
}

}  // namespace onnxsmith
