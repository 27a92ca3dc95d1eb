#include "assess/assess.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "assess/speed.h"
#include "base/error.h"

namespace onnxsmith {
namespace {

/// A model that runs in segments loads them anew for each call, which takes far longer than a run. So it gets as many
/// inputs at a time as there is room for their outputs, judging by those so far.
class RunsAhead {
 public:
  std::vector<Output> take(Runnable& model, std::span<const Sample> samples, size_t input, const MemoryLimit& memory) {
    if (!waiting_.contains(input)) run_from(model, samples, input, memory);
    return std::move(waiting_.extract(input).mapped());
  }

 private:
  static double bytes_in(const Feeds& feeds) {
    double bytes = 1;
    for (const Tensor& tensor : feeds | std::views::values) bytes += static_cast<double>(tensor.byte_size());
    return bytes;
  }

  void run_from(Runnable& model, std::span<const Sample> samples, size_t first, const MemoryLimit& memory) {
    std::vector<Feeds> group;
    auto room = static_cast<double>(segment_budget(memory));
    for (const Sample& sample : samples.subspan(first)) {
      room -= growth_.value_or(HUGE_VAL) * bytes_in(sample.feeds);
      if (room < 0 && !group.empty()) break;
      group.push_back(sample.feeds);
    }
    Runs runs = model.run(group);
    for (size_t i = 0; i < group.size(); ++i) {
      // The inputs count too, as a sign of what is alive between segments.
      double bytes = bytes_in(group[i]);
      for (const Output& output : runs.at(i)) {
        for (const Tensor& tensor : output.tensors) bytes += static_cast<double>(tensor.byte_size());
      }
      growth_ = std::max(growth_.value_or(0), bytes / bytes_in(group[i]));
      waiting_[first + i] = std::move(runs[i]);
    }
  }

  /// The bytes that a run leaves for each byte of its inputs.
  std::optional<double> growth_;
  std::map<size_t, std::vector<Output>> waiting_;
};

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
      if (is_judged && !model.seconds()) {
        (is_result ? got : wanted) = ahead_.at(is_result ? 1 : 0).take(model, samples, input, half_);
      } else if (start || is_judged) {
        (is_result ? got : wanted) = model.run({&samples[input].feeds, 1}).at(0);
      }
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
  std::array<RunsAhead, 2> ahead_;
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
  if (kind.empty()) {
    // A cache has dozens.
    constexpr size_t most = 4;
    const Feeds first = sample.feeds | std::views::take(most) | std::ranges::to<Feeds>();
    return (sample.origin.empty() ? "synthetic inputs of " : "inputs such as ") + describe({.feeds = first}) +
           (sample.feeds.size() > most ? text(" and {} more", sample.feeds.size() - most) : "");
  }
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
