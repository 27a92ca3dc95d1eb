#pragma once

#include "assess/quality.h"
#include "execute/chain.h"

namespace onnxsmith {

/// How a result is run for its figures.
struct Venue {
  Runnable::Setting setting{.level = Session::Level::Default, .is_timed = true};
  /// Why its times here say nothing; empty when they do.
  std::string why_untimed;
  MemoryLimit memory;
  Progress progress = no_progress;

  Runnable::Setting for_original() const {
    return {.level = Session::Level::Default, .provider = setting.provider, .is_timed = true};
  }
};

struct Judging {
  bool measures_quality = true;
  bool was_calibrated = false;
};

struct AssessmentPlan {
  Program reference;
  Path candidate;
  Venue venue;
  TaskClues clues;
  Judging judging;
};

/// Runs both models in turns, for their speed and the result's quality. What cannot be measured is left out, with the
/// reason.
Assessment assess(Runtime& runtime, const AssessmentPlan& plan, const InputSource& inputs);

/// One that the speed is typical of.
std::optional<Sample> timed_sample(const InputSource& inputs);

struct Findings {
  std::optional<Timing> run;
  std::optional<Timing> token;
  Scores scores;
  std::string failure;
};

/// For another way of running the two, which may throw a RunError.
Assessment assess_in_sandbox(const std::function<Findings(const Progress&)>& measure, const Venue& venue,
                             const InputSource& inputs, Judging judging);

}  // namespace onnxsmith
