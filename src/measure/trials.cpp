#include "measure/trials.h"

#include <algorithm>
#include "base/error.h"
#include "measure/comparison.h"
#include "measure/namesake_sizes.h"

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

Sample resized(const Sample& sample, InputProfile profile, int set) {
  for (InputSpec& input : profile.inputs) input.examples.clear();
  for (const auto& [name, tensor] : sample.feeds) add_examples(profile, {{name, {tensor}}});
  return make_sample(profile, {set, 1});
}

void cover_size_sets(InputSource& inputs, const SizeSets& sets) {
  if (!sets.empty()) inputs.profile.size_sets = sets;
  inputs.made_up_sets = std::max(inputs.made_up_sets, static_cast<int>(sets.size()));
  if (inputs.given.empty() || sets.empty()) return;
  for (int set = 0; set < std::ssize(sets); ++set) {
    const Sample sample = resized(inputs.given[0], inputs.profile, set);
    const auto has_its_sizes = [&](const Sample& given) {
      return std::ranges::all_of(sample.feeds, [&](const auto& feed) {
        return !given.feeds.contains(feed.first) || given.feeds.at(feed.first).dims() == feed.second.dims();
      });
    };
    if (std::ranges::none_of(inputs.given, has_its_sizes)) inputs.given.push_back(sample);
  }
}

std::string Trials::why_none() const {
  return text("the original runs on no made-up inputs; give real ones with --data ({})", first_rejection);
}

Trials run_trials(const InputSource& inputs, const RunAll& run) {
  Trials trials{run_together(inputs, run)};
  // Axes of one name may have to be equal in a way that inference does not see.
  InputSource alike = inputs;
  alike.profile = with_equal_namesakes(inputs.profile);
  if (trials.done.empty() && inputs.given.empty() && alike.profile.demands.size() > inputs.profile.demands.size())
    trials.done = run_together(alike, run);
  if (!trials.done.empty()) return trials;
  const auto add = [&](const Sample& sample) { trials.done.push_back({sample, run({&sample.feeds, 1}).at(0)}); };
  for (const Sample& sample : inputs.given) {
    try {
      add(sample);
    } catch (const RunError& error) {
      throw FileError(sample.origin.empty() ? describe(sample) : sample.origin,
                      "the original model rejects these inputs: " + error.cause());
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
        const SizeSets& sizes = inputs.profile.size_sets;
        if (recipe.attempt + 1 == SampleRecipe::attempts && !sizes.empty())
          refuse("the original model does not run with {}: {}", describe(sizes[set % sizes.size()]), error.cause());
        if (trials.first_rejection.empty()) trials.first_rejection = error.cause();
      }
    }
  }
  return trials;
}

}  // namespace onnxsmith
