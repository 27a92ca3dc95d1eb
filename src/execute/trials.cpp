#include "execute/trials.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "inputs/namesake_sizes.h"

namespace onnxsmith {
namespace {

/// Whether most elements of some output are NaN, which would let any result pass.
bool is_mostly_nan(const std::vector<Output>& outputs) {
  return std::ranges::any_of(outputs, [](const Output& output) {
    return std::ranges::any_of(output.tensors, [](const Tensor& tensor) {
      return is_float(tensor.type()) &&
             2 * std::ranges::count_if(tensor.doubles(), [](double x) { return std::isnan(x); }) > tensor.count();
    });
  });
}

/// Running all sets together is the faster, and usually works. Empty if it does not.
std::vector<Trial> run_together(const InputSource& inputs, const RunAll& run) {
  try {
    std::vector<Sample> samples = inputs.given;
    for (int set = 0; inputs.given.empty() && set < inputs.synthetic_sets; ++set)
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

std::string Trials::why_none() const {
  return text("the original rejects all synthetic inputs; give real ones with --data ({})", first_rejection);
}

Trials run_trials(const InputSource& inputs, const RunAll& run) {
  if (inputs.adds_synthetic) {
    InputSource part = inputs;
    part.adds_synthetic = false;
    Trials both = inputs.given.empty() ? Trials{} : run_trials(part, run);
    part.given.clear();
    Trials synthetic = run_trials(part, run);
    both.done.append_range(synthetic.done);
    return {std::move(both.done), synthetic.first_rejection};
  }
  Trials trials{run_together(inputs, run)};
  // Axes of one name may have to be equal in a way that inference does not see.
  InputSource alike = inputs;
  alike.profile = with_equal_namesakes(inputs.profile);
  if (trials.done.empty() && inputs.given.empty() && alike.profile.demands.size() > inputs.profile.demands.size())
    trials.done = run_together(alike, run);
  if (!trials.done.empty()) return trials;
  if (std::ranges::any_of(inputs.given, [](const Sample& sample) { return !sample.uncropped.empty(); })) {
    InputSource whole = inputs;
    for (Sample& sample : whole.given) {
      if (!sample.uncropped.empty()) sample.feeds = std::exchange(sample.uncropped, {});
    }
    return run_trials(whole, run);
  }
  // A tokenizer beside a model may be another model's.
  if (!inputs.given.empty() && inputs.origin == InputSource::Origin::BuiltIn) {
    InputSource without = inputs;
    without.given.clear();
    return run_trials(without, run);
  }
  const auto add = [&](const Sample& sample) { trials.done.push_back({sample, run({&sample.feeds, 1}).at(0)}); };
  for (const Sample& sample : inputs.given) {
    try {
      add(sample);
    } catch (const RunError& error) {
      throw FileError(sample.origin.empty() ? describe(sample) : sample.origin,
                      "the original model rejects these inputs: " + error.cause());
    }
  }
  for (int set = 0; inputs.given.empty() && set < inputs.synthetic_sets; ++set) {
    for (SyntheticChoice choice{set, inputs.first_attempt}; choice.attempt < SyntheticChoice::attempts;
         ++choice.attempt) {
      try {
        add(make_sample(inputs.profile, choice));
        choice.positive = is_mostly_nan(trials.done.back().outputs);
        if (choice.positive) add(make_sample(inputs.profile, choice));
        break;
      } catch (const RunError& error) {
        const SizeSets& sizes = inputs.profile.size_sets;
        if (choice.attempt + 1 == SyntheticChoice::attempts && !sizes.empty())
          refuse("the original model does not run with {}: {}", describe(sizes[set % sizes.size()]), error.cause());
        if (trials.first_rejection.empty()) trials.first_rejection = error.cause();
      }
    }
  }
  return trials;
}

}  // namespace onnxsmith
