#include "compile/layer_ranking.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/packer.h"
#include "verify/selections.h"

namespace onnxsmith {
namespace {

using Effects = std::span<const LayerEffect>;

Words names_of(Effects layers) {
  return layers | std::views::transform(&LayerEffect::layer) | std::ranges::to<Words>();
}

double sum_of(Effects layers, double LayerEffect::* figure) {
  return std::ranges::fold_left(layers | std::views::transform(figure), 0.0, std::plus{});
}

/// Runs the model with some layers less precise, and compares it with a run in which none is.
class Experiment {
 public:
  Experiment(const Approximation& pass, const Compilation& before, const Compilation& failed, const Progress& progress)
      : pass_(pass), before_(before), failed_(failed), progress_(progress) {
    for (Trial& trial :
         lead_trials(failed.state.result.inputs, std::bind_front(&Experiment::run, this, Effects{})).done) {
      feeds_.push_back(std::move(trial.sample.feeds));
      exact_.push_back(std::move(trial.outputs));
    }
  }

  double excess(Effects layers) { return excess_on(layers, 0, feeds_.size()); }
  /// Quicker, and enough to tell which layers matter.
  double excess_on_worst_set(Effects layers) {
    return excess_on(layers, std::min(failed_.state.result.verification.worst_set, feeds_.size() - 1), 1);
  }

 private:
  Runs run(Effects layers, std::span<const Feeds> feeds, const Steering& steer) {
    progress_("ranking layers", 1 - std::pow(0.92, runs_++));
    return pass_.with_only(before_, failed_, names_of(layers) | std::ranges::to<std::set>()).run(feeds, steer);
  }

  double excess_on(Effects layers, size_t first, size_t count) {
    try {
      const Runs exact = std::span(exact_).subspan(first, count) | std::ranges::to<Runs>();
      const OptimizeResult& result = failed_.state.result;
      const double ties = result.quantization ? ties_within(failed_.loss_limit()) : result.verification.tolerance;
      return pass_.excess(failed_, exact,
                          follow(exact, std::span(feeds_).subspan(first, count),
                                 std::bind_front(&Experiment::run, this, layers), ties));
    } catch (const RunError&) {
      return INFINITY;
    }
  }

  const Approximation& pass_;
  const Compilation& before_;
  const Compilation& failed_;
  const Progress& progress_;
  std::vector<Feeds> feeds_;
  Runs exact_;
  int runs_ = 0;
};

/// The group of layers with the largest effect is halved and measured again for a fixed number of runs, so a few guilty
/// layers are found among hundreds. Every other time it is the group that would cost most to raise, since a wrong
/// choice matters most there. Inside a group, their own errors decide.
std::vector<LayerEffect> shares_in(Effects suspects, Experiment& experiment, int most_splits) {
  struct Group {
    Effects layers;
    double excess;
  };
  const auto measured = [&](Effects layers) { return Group{layers, experiment.excess_on_worst_set(layers)}; };
  std::vector<Group> groups{{suspects, 1}};
  for (int split = 0; split < most_splits; ++split) {
    const auto urgency = [&](const Group& group) {
      constexpr double negligible = 0.05;
      const double cost = sum_of(group.layers, &LayerEffect::cost);
      const bool goes_by_cost = split % 2 == 1 && group.excess > negligible;
      return std::tuple(group.layers.size() > 1, goes_by_cost ? cost : 0, group.excess, group.layers.size());
    };
    Group& worst = *std::ranges::max_element(groups, {}, urgency);
    const Effects layers = worst.layers;
    if (layers.size() < 2) break;
    worst = measured(layers.first(layers.size() / 2));
    groups.push_back(measured(layers.subspan(layers.size() / 2)));
  }
  std::vector<LayerEffect> effects;
  for (const auto& [layers, excess] : groups) {
    const double sum = sum_of(layers, &LayerEffect::excess);
    for (const auto& [layer, error, cost] : layers)
      effects.push_back({layer, error > 0 ? excess * error / sum : 0, cost});
  }
  std::ranges::stable_sort(effects, std::greater{}, &LayerEffect::excess);
  return effects;
}

/// As many of the layers as `allowance` pays for, those with the most effect for their cost first.
std::vector<LayerEffect> best_buys(std::vector<LayerEffect> layers, double allowance) {
  // Even a layer without weights runs slower, and between Casts.
  constexpr double least_cost = 0.002;
  std::ranges::stable_sort(layers, std::greater{},
                           [](const LayerEffect& each) { return each.excess / (each.cost + least_cost); });
  std::vector<LayerEffect> bought;
  for (const LayerEffect& each : layers) {
    if (each.cost > allowance) continue;
    allowance -= each.cost;
    bought.push_back(each);
  }
  return bought;
}

std::vector<LayerEffect> without(std::vector<LayerEffect> layers, Effects raised) {
  const auto names = names_of(raised) | std::ranges::to<std::set>();
  std::erase_if(layers, [&](const LayerEffect& each) { return names.contains(each.layer); });
  return layers;
}

/// One measurement of a group may be low by chance. So where a choice falls short, only its better half is kept, and
/// the rest is ranked again.
Ranking choose(const std::vector<LayerEffect>& suspects, Experiment& experiment, double total, double aim,
               bool is_brief) {
  constexpr double much_less = 0.7;
  const int most_rounds = is_brief ? 1 : 3;
  const int most_splits = is_brief ? 5 : 20;
  Ranking found{.least_excess = INFINITY};
  std::vector<LayerEffect> settled;
  for (int round = 0; round < most_rounds && found.least_excess > aim; ++round) {
    const double allowance = 1 - sum_of(settled, &LayerEffect::cost);
    const auto effects = shares_in(without(suspects, settled), experiment, most_splits);
    if (round == 0) found.layers = effects;
    std::vector<LayerEffect> chosen = settled;
    chosen.append_range(best_buys(effects, allowance));
    if (chosen.size() == settled.size()) break;
    const auto excess_without = [&](size_t count) {
      return experiment.excess(without(suspects, std::span(chosen).first(count)));
    };
    if (const double excess = excess_without(chosen.size()); excess < found.least_excess) {
      const auto is_too_few = [&](size_t count) { return excess > aim || excess_without(count) > aim; };
      const size_t enough =
          *std::ranges::partition_point(std::views::iota(settled.size() + 1, chosen.size()), is_too_few);
      found.least_excess = excess;
      if (excess < much_less * total) found.worth_raising = names_of(chosen);
      if (excess <= 1) found.to_raise = names_of(std::span(chosen).first(enough));
    }
    settled.append_range(best_buys(effects, allowance / 2));
  }
  return found;
}

}  // namespace

double excess_of(const Difference& difference, double tolerance) {
  // A lost object is always too much, but fewer of them show the way.
  constexpr double per_share_lost = 100;
  if (difference.is_decision && difference.relative_error > 0) return 2 + per_share_lost * difference.relative_error;
  return difference.fault.empty() ? std::pow(difference.relative_error / tolerance, 2) : INFINITY;
}

double observed_excess(const Compilation& failed) {
  const Verification& check = failed.state.result.verification;
  const LossLimit limit = failed.loss_limit();
  double most = 0;
  for (const OutputLoss& loss : check.losses) most = std::max(most, limit.excess(loss));
  for (const CheckedOutput& each : check.outputs) most = std::max(most, excess_of(each.difference, each.tolerance));
  return most;
}

Ranking rank_layers(const Approximation& pass, const Compilation& before, const Compilation& failed, double aim) {
  constexpr double least_to_blame = 0.25;
  const std::vector<LayerEffect> suspects = pass.suspects(before, failed);
  if (suspects.empty() || std::isinf(suspects[0].excess)) return {suspects, names_of(suspects)};
  const auto work = [&](const Progress& progress) {
    Experiment experiment(pass, before, failed, progress);
    Ranking found;
    if (const double total = experiment.excess(suspects); total >= least_to_blame) {
      // What only the check sees, such as rounded activations, leaves the layers less.
      const double seen = std::isinf(total) ? 1 : std::clamp(total / observed_excess(failed), least_to_blame, 1.0);
      found = choose(suspects, experiment, total, aim * seen, failed.state.aims_high);
    }
    return Packer()(found.layers, found.to_raise, found.worth_raising, found.least_excess).bytes();
  };
  Ranking ranking;
  if (const Ending ending = run_in_sandbox(work, failed.plan.job.memory, failed.plan.job.progress); ending.answer)
    Packer{*ending.answer}(ranking.layers, ranking.to_raise, ranking.worth_raising, ranking.least_excess);
  return ranking;
}

}  // namespace onnxsmith
