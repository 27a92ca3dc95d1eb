#include "verify/check_runs.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "base/error.h"

namespace onnxsmith {
namespace {

using Level = Session::Level;

/// Moves each fp32 number by a share of itself. Whole ones may be masks or counts, and stay.
Feeds perturbed(Feeds feeds, double share) {
  for (auto& [name, tensor] : feeds) {
    if (tensor.type() != ElementType::Float) continue;
    std::vector<double> numbers = tensor.doubles();
    for (double& number : numbers) number *= number == std::round(number) ? 1 : 1 + share;
    tensor = Tensor::from_doubles(tensor.type(), tensor.dims(), numbers);
  }
  return feeds;
}

}  // namespace

void CheckRuns::add(Feeds feeds, std::vector<Output> wanted) {
  places_.push_back(feeds_.size());
  feeds_.push_back(std::move(feeds));
  wanted_.push_back(std::move(wanted));
}

Outcome CheckRuns::run(const Program& model, const Runnable::Setting& setting, double done, double perturbation) {
  before_each_();
  plan_.progress(&model == &plan_.candidate ? running_candidate : running_reference, done);
  std::string stage = "it cannot be loaded";
  try {
    Chain runnable(runtime_, model, setting, plan_.memory);
    stage = "it fails to run";
    std::vector<Feeds> feeds = feeds_;
    for (Feeds& each : feeds) each = perturbation > 0 ? perturbed(each, perturbation) : each;
    return compare_runs(wanted_, runnable.run(feeds), plan_.precisions);
  } catch (const RunError& error) {
    return {text("{}: {}", stage, error.cause())};
  }
}

const Outcome& CheckRuns::probe(Probe how) {
  if (const auto known = probes_.find(how); known != probes_.end()) return known->second;
  const Runnable::Setting setting{.level = how == Probe::Optimized ? plan_.level_in_use() : Level::Unoptimized,
                                  .rounds_to_16_bits = how == Probe::RoundedTo16Bits,
                                  .rounds_weights = how == Probe::RoundedWeights};
  // About one unit in the last place of fp32, or of fp16.
  const double perturbation = how == Probe::Perturbed ? 0x1p-23 : (how == Probe::RoundedInputs ? 0x1p-11 : 0);
  Outcome outcome = run(plan_.reference, setting, 0.8, perturbation);
  if (how != Probe::Optimized) outcome.runs.clear();
  return probes_[how] = std::move(outcome);
}

bool CheckRuns::drop_sets_that_fail_in_use(bool keeps_only_first) {
  const auto feeds = std::exchange(feeds_, {});
  const Runs wanted = std::exchange(wanted_, {});
  std::vector<size_t> kept;
  for (size_t set = 0; set < (keeps_only_first ? 1 : feeds.size()); ++set) {
    std::tie(feeds_, wanted_) = std::pair(std::vector{feeds[set]}, Runs{wanted[set]});
    if (run(plan_.reference, {plan_.level_in_use()}, 0.8).failure.empty()) kept.push_back(set);
  }
  std::tie(feeds_, wanted_) = std::pair(feeds, wanted);
  if (kept.empty() || kept.size() == feeds.size()) return false;
  const auto keep = [&]<class List>(List& list) {
    list = kept | std::views::transform([&](size_t set) { return list[set]; }) | std::ranges::to<List>();
  };
  keep(feeds_);
  keep(wanted_);
  keep(places_);
  probes_.clear();
  return true;
}

}  // namespace onnxsmith
