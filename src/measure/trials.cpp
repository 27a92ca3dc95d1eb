#include "measure/trials.h"

#include <algorithm>
#include "base/error.h"
#include "measure/comparison.h"

namespace onnxsmith {
namespace {

/// Running all sets together is the faster, and usually works. Empty if it does not.
std::vector<Trial> run_together(const InputSource& inputs, const RunAll& run) {
  try {
    std::vector<Sample> samples = inputs.given;
    for (int set = 0; inputs.given.empty() && set < inputs.made_up_sets; ++set)
      samples.push_back(make_sample(inputs.profile, {set, inputs.first_attempt}));
    std::vector<Feeds> feeds;
    for (const Sample& sample : samples) feeds.push_back(sample.feeds);
    Runs runs = run(feeds);
    if (inputs.given.empty() && std::ranges::any_of(runs, is_mostly_nan)) return {};
    std::vector<Trial> trials;
    for (size_t i = 0; i < samples.size(); ++i) trials.push_back({samples[i], std::move(runs[i])});
    return trials;
  } catch (const RunError&) {
    return {};
  }
}

}  // namespace

int sets_worth_running(uint64_t weight_bytes) { return weight_bytes < (uint64_t{256} << 20U) ? 3 : 2; }

std::string Trials::why_none() const {
  return text("the original runs on no made-up inputs; give real ones with --data ({})", first_rejection);
}

Trials run_trials(const InputSource& inputs, const RunAll& run) {
  Trials trials{run_together(inputs, run)};
  if (!trials.done.empty()) return trials;
  const auto add = [&](const Sample& sample) { trials.done.push_back({sample, run({&sample.feeds, 1}).at(0)}); };
  for (const Sample& sample : inputs.given) {
    try {
      add(sample);
    } catch (const RunError& error) {
      throw FileError(sample.origin, "the original model rejects these inputs: " + error.cause());
    }
  }
  for (int set = 0; inputs.given.empty() && set < inputs.made_up_sets; ++set) {
    for (SampleRecipe recipe{set, inputs.first_attempt}; recipe.attempt < SampleRecipe::attempts; ++recipe.attempt) {
      try {
        add(make_sample(inputs.profile, recipe));
        recipe.positive = is_mostly_nan(trials.done.back().outputs);
        if (recipe.positive) add(make_sample(inputs.profile, recipe));
        break;
      } catch (const RunError& error) {
        if (trials.first_rejection.empty()) trials.first_rejection = error.cause();
      }
    }
  }
  return trials;
}

}  // namespace onnxsmith
