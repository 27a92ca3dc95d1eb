#include "verify/selections.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/selections.h"
#include "base/text.h"
#include "verify/comparison.h"
#include "verify/loss.h"
#include "verify/near_ties.h"

namespace onnxsmith {
namespace {

Tensor as_floats(const std::vector<double>& numbers) {
  return Tensor::from_doubles(ElementType::Float, {std::ssize(numbers)}, numbers);
}

/// Where nothing is selected, this is all that shows whether the same would be.
Output grounds_for(const std::string& choice, const SelectionRecord& record) {
  Output grounds{"the scores and limits for " + choice, {record.scores}, true};
  const std::vector<double> settings = record.settings();
  if (record.kind == SelectionRecord::Kind::Threshold) grounds.tensors.push_back(as_floats(settings));
  for (size_t i = 0; record.kind == SelectionRecord::Kind::Suppression && i < settings.size(); ++i)
    grounds.tensors.push_back(as_floats({settings[i]}));
  return grounds;
}

/// Several nodes may answer for one of the leader's, and the worst counts.
void add_answer(std::vector<Output>& answers, Output answer) {
  const auto faults = [](const Output& each) {
    return each.tensors[0].count() + std::ranges::count(each.tensors[0].doubles(), 0);
  };
  const auto earlier = std::ranges::find(answers, answer.name, &Output::name);
  if (earlier == answers.end()) {
    answers.push_back(std::move(answer));
  } else if (faults(answer) > faults(*earlier)) {
    *earlier = std::move(answer);
  }
}

Runs lead(std::span<const Feeds> feeds, const SteeredRun& run, bool lowers) {
  Runs inner(feeds.size());
  Runs runs = run(feeds, [&](size_t set, const Node& node, const Operands& operands, std::vector<Tensor>& results) {
    auto found = SelectionRecord::of(node, operands, results.back());
    if (!found) return;
    const bool is_map = found->kind == SelectionRecord::Kind::Map;
    if (lowers) found->substitute = found->lowered();
    results.back() = found->substitute.value_or(found->picks);
    std::string name = text("what the {} selects", node.describe());
    if (std::ranges::contains(inner[set], name, &Output::name)) name += text(" ({})", inner[set].size());
    if (found->substitute && !is_map) inner[set].push_back(grounds_for(name, *found));
    const Tensor all_kept = as_floats(std::vector<double>(found->count(), 1));
    inner[set].push_back({name, {all_kept}, true, std::make_shared<SelectionRecord>(*std::move(found))});
  });
  for (auto&& [outputs, more] : std::views::zip(runs, inner)) outputs.append_range(more);
  return runs;
}

/// Names may have changed, so it is the one of its kind with the nearest scores.
const Output* counterpart(const SelectionRecord& own, const std::vector<Output>& leader,
                          const std::vector<Output>& taken) {
  const Tensor scores = as_floats(own.scores.doubles());
  const Output* nearest = nullptr;
  std::pair least(true, HUGE_VAL);
  for (const Output& output : leader) {
    const SelectionRecord* other = output.selection.get();
    if (!other || other->kind != own.kind || other->scores.dims() != own.scores.dims() || other->axis != own.axis ||
        other->picks.rank() != own.picks.rank() ||
        (own.kind == SelectionRecord::Kind::Rounding && other->op != own.op) ||
        (own.kind == SelectionRecord::Kind::Threshold && other->direction != own.direction))
      continue;
    Distance distance;
    distance.add(as_floats(other->scores.doubles()), scores);
    if (own.kind == SelectionRecord::Kind::Threshold)
      distance.add(as_floats(other->settings()), as_floats(own.settings()));
    // Equal nodes may have been merged, so one that is taken can still be the best.
    constexpr double unrelated = 0.5;
    const bool is_taken = std::ranges::contains(taken, output.name, &Output::name);
    const std::pair rank(distance.relative_error() > unrelated, distance.relative_error() + (is_taken ? unrelated : 0));
    if (rank < least) std::tie(nearest, least) = std::pair(&output, rank);
  }
  return nearest;
}

/// A router's picks are no results. A token follows the leader where the scores are near a tie, and else goes its own
/// way, so that the outputs show what that does.
Tensor routes_to_follow(const SelectionRecord& led, const SelectionRecord& own, double tolerance) {
  const int64_t chosen = own.picks.dims().back();
  const int64_t experts = own.scores.dims().back();
  const std::vector<double> scores = own.scores.doubles();
  const Ints leaders = led.picks.integers();
  Ints picks = own.picks.integers();
  for (int64_t token = 0; token * chosen < std::ssize(picks); ++token) {
    const auto row = std::span(scores).subspan(token * experts, experts);
    const auto lowest = [&](const Ints& all) {
      return std::ranges::min(std::span(all).subspan(token * chosen, chosen) |
                              std::views::transform([&](int64_t expert) { return row[expert]; }));
    };
    const auto [least, most] = std::ranges::minmax(row);
    if (lowest(picks) - lowest(leaders) <= tolerance * std::max(-least, most))
      std::copy_n(&leaders[token * chosen], chosen, &picks[token * chosen]);
  }
  return Tensor::from_integers(own.picks.type(), own.picks.dims(), picks);
}

}  // namespace

bool has_selections(const Runs& runs) {
  return std::ranges::contains(runs | std::views::join, true, &Output::is_inner);
}

int64_t changed_picks(const Runs& follower) {
  int64_t changes = 0;
  for (const Output& output : follower | std::views::join) {
    const bool is_answer = output.is_inner && output.tensors.back().type() == ElementType::Int64;
    changes += is_answer ? output.tensors.back().integers()[0] : 0;
  }
  return changes;
}

double ties_within(const LossLimit& limit) { return std::min(limit.max_error.value_or(1), quantized_tie_tolerance); }

bool has_lowered_thresholds(const std::vector<Output>& outputs) {
  return std::ranges::any_of(outputs, [](const Output& each) { return each.selection && each.selection->substitute; });
}

Trials lead_trials(const InputSource& inputs, const SteeredRun& run) {
  Trials trials = run_trials(inputs, [&](std::span<const Feeds> feeds) { return lead(feeds, run, false); });
  const auto picks_nothing = [](const Trial& trial) {
    return std::ranges::any_of(trial.outputs,
                               [](const Output& each) { return each.selection && each.selection->lowered(); });
  };
  const auto blank = std::ranges::find_if(trials.done, picks_nothing);
  if (blank == trials.done.end()) return trials;
  std::map<std::string, bool> shows_something;
  for (const Output& output : trials.done | std::views::transform(&Trial::outputs) | std::views::join) {
    if (!output.is_inner) shows_something[output.name] |= contents_of(output) == Contents::Numbers;
    if (output.selection && output.selection->kind == SelectionRecord::Kind::Map)
      shows_something[output.name] |= !output.selection->lowered();
  }
  if (std::ranges::all_of(shows_something | std::views::values, std::identity{})) return trials;
  try {
    Trial lowered{blank->sample, lead({&blank->sample.feeds, 1}, run, true).at(0)};
    if (has_lowered_thresholds(lowered.outputs)) trials.done.push_back(std::move(lowered));
  } catch (const RunError&) {
    return trials;  // what follows cannot take objects that fail the threshold
  }
  return trials;
}

Runs follow(const Runs& leader, std::span<const Feeds> feeds, const SteeredRun& run, double tolerance) {
  Runs inner(feeds.size());
  Runs runs = run(feeds, [&](size_t set, const Node& node, const Operands& operands, std::vector<Tensor>& results) {
    const auto own = SelectionRecord::of(node, operands, results.back());
    const Output* output = own ? counterpart(*own, leader[set], inner[set]) : nullptr;
    if (output == nullptr) return;
    const SelectionRecord& led = *output->selection;
    if (is_router(node) && led.picks.dims() == own->picks.dims()) {
      results.back() = routes_to_follow(led, *own, tolerance);
      results.front() = own->scores_at(results.back());
      return;
    }
    const bool is_map = led.kind == SelectionRecord::Kind::Map;
    if (led.substitute && !is_map) inner[set].push_back(grounds_for(output->name, *own));
    add_answer(
        inner[set],
        {output->name, {as_floats(led.agreement(*own, tolerance)), Tensor::vector({led.changes_in(*own)})}, true});
    if (is_map && led.substitute) results.back() = own->scores;
    if (is_map || (own->kind != SelectionRecord::Kind::Suppression && led.picks.dims() != own->picks.dims())) return;
    results.back() = in_element_type(led.substitute.value_or(led.picks), own->picks.type()).value_or(own->picks);
    if (node.is("TopK")) results.front() = own->scores_at(led.picks);
  });
  for (auto&& [outputs, more, led] : std::views::zip(runs, inner, leader)) {
    const auto is_missed = [&](const Output& each) {
      return each.selection && each.selection->substitute && !std::ranges::contains(more, each.name, &Output::name);
    };
    std::ranges::any_of(led, is_missed) ? outputs.clear() : outputs.append_range(more);
  }
  return runs;
}

}  // namespace onnxsmith
