#include "inputs/synthetic_inputs.h"

#include <algorithm>
#include <array>
#include <utility>

#include "algebra/size_names.h"
#include "base/text.h"
#include "inputs/input_values.h"
#include "inputs/namesake_sizes.h"
#include "inputs/work_budget.h"

namespace onnxsmith {
namespace {

/// Small, and different for each symbol, so that mixed-up axes show.
int64_t wanted_size(const InputSpec& input, size_t axis, int64_t ordinal, const SyntheticChoice& choice,
                    bool is_frugal) {
  constexpr std::array batches{2, 1, 3};
  constexpr std::array customary{0, 0, 1, 32, 64, 224, 256, 1024};
  const bool is_image = input.facts.rank() >= 4 && axis >= 2 &&
                        std::ranges::contains(Dims{1, 3, 4}, (*input.facts.shape)[1]) &&
                        !(input.facts.rank() == 4 && input.facts.shape->back().is_constant());
  if (axis == 0 && input.facts.rank() > 1)
    return choice.attempt < 2 || choice.attempt == 3 ? batches[choice.set % 3] : 1;
  if (choice.attempt >= 2)
    return int64_t{customary[choice.attempt]} * (choice.attempt == 2 || choice.attempt == 3 ? 1 + choice.set : 1);
  if (is_image && is_frugal) return choice.set == 0 && axis == 2 ? 8 : 16;
  if (is_image) return 16 + 8 * ((ordinal + choice.set) % 3);
  return 3 + 2 * (ordinal % 4) + int64_t{is_frugal ? 2 : 5} * choice.set;
}

/// A small default is overridden in the second set, to show that it still can be.
std::optional<Tensor> overriding_value(const Tensor& fallback, const SyntheticChoice& choice) {
  constexpr int64_t largest = 4096;
  if (choice.set != 1 || choice.attempt > 0 || !is_float(fallback.type()) || fallback.count() > largest)
    return std::nullopt;
  std::vector<double> values = fallback.doubles();
  for (double& value : values) value = value * 1.125 + 0.03125;
  return Tensor::from_doubles(fallback.type(), fallback.dims(), values);
}

struct SizeChoice {
  SizeValues values;
  /// The demands, from strict to loose.
  std::vector<std::vector<Constraint>> tiers{3};
};

/// Each symbol in `same` gets the size of the one that it maps to.
SizeChoice solve_for(const InputProfile& profile, const SyntheticChoice& choice, const SizeMap& same, bool is_frugal) {
  using enum SizeDemand::When;
  Dims symbols;
  SizeChoice sizes;
  auto& [values, tiers] = sizes;
  for (const InputSpec& input : profile.inputs) {
    for (size_t axis = 0; std::cmp_less(axis, input.facts.rank()); ++axis) {
      const Dim dim = substitute((*input.facts.shape)[axis], same);
      if (dim.is_constant() || values.contains(dim)) continue;
      const bool has_default = input.default_value && input.default_value->rank() == input.facts.rank();
      int64_t& size = values[dim] = wanted_size(input, axis, std::ssize(symbols), choice, is_frugal);
      for (const auto& [signal, least] : profile.least_sizes) {
        // The small size stays as a remainder, which makes the sets differ.
        if (substitute(signal, same) == dim) size = std::max(size, least + least * choice.set / 4 + size % 32);
      }
      if (has_default) size = input.default_value->dims()[axis];
      symbols.push_back(dim);
    }
  }
  // Sizes that broadcast are usually meant to be equal, so that is tried first.
  for (const auto& [constraint, when, is_guess] : profile.demands) {
    if (when == (choice.switches_are_on() ? SwitchesOff : SwitchesOn)) continue;
    Constraint& strict = tiers[0].emplace_back(constraint);
    if (strict.kind == Constraint::Kind::Broadcasts) strict.kind = Constraint::Kind::Equal;
    tiers[1].push_back(constraint);
    if (!is_guess && when != Perhaps) tiers[2].push_back(constraint);
    if (is_guess) std::ranges::stable_partition(symbols, [&](Dim symbol) { return symbol != constraint.left; });
  }
  for (const Dim symbol : profile.size_sets.empty() ? Dims{} : open_sizes(profile)) {
    const auto size = size_in(symbol, profile.size_sets[choice.set % profile.size_sets.size()]);
    if (!size) continue;
    values[symbol] = *size;
    for (auto& tier : tiers) tier.insert(tier.begin(), {Constraint::Kind::Equal, symbol, *size});
  }
  auto merged = tiers;
  for (auto& tier : merged) {
    for (Constraint& each : tier) each = {each.kind, substitute(each.left, same), substitute(each.right, same)};
    std::erase_if(tier, [](const Constraint& each) { return each.left == each.right; });
  }
  solve_sizes(symbols, merged, values);
  for (const auto& [symbol, other] : same) values[symbol] = values.at(other);
  return sizes;
}

}  // namespace

std::string describe(const Sample& sample) {
  constexpr size_t most_listed = 6;
  std::vector<std::string> parts;
  for (const auto& [name, tensor] : sample.feeds) {
    if (parts.size() < most_listed) parts.push_back(name + " " + dims_text(tensor.dims()));
  }
  if (sample.feeds.size() > most_listed) parts.emplace_back("...");
  const std::string listed = parts.empty() ? "no inputs" : join(parts, ", ");
  return sample.origin.empty() ? listed : text("{} ({})", sample.origin, listed);
}

SizeValues choose_sizes(const InputProfile& profile, const SyntheticChoice& choice) {
  const SizeMap firsts = first_namesakes(open_sizes(profile));
  SizeChoice sizes = solve_for(profile, choice, firsts, false);
  const bool is_frugal = has_unknown_cost(profile) || is_over_budget(profile, sizes.values);
  if (is_frugal) sizes = solve_for(profile, choice, firsts, true);
  const auto is_met = [&](const Constraint& demand) { return holds(demand, sizes.values); };
  if (firsts.empty()) return sizes.values;
  // Namesakes cannot be equal where a mask is named like the new positions, and covers a cache too.
  if (!std::ranges::all_of(sizes.tiers.back(), is_met)) {
    SizeChoice apart = solve_for(profile, choice, {}, is_frugal);
    std::swap(sizes, apart);
    if (!std::ranges::all_of(sizes.tiers.back(), is_met)) return apart.values;
  }
  if (choice.set > 0 && choice.attempt == 0) part_namesakes(profile, sizes.tiers[1], sizes.values, choice.set % 2 == 0);
  return sizes.values;
}

Sample make_sample(const InputProfile& profile, const SyntheticChoice& choice) {
  const SizeValues sizes = choose_sizes(profile, choice);
  Sample sample;
  for (const InputSpec& input : profile.inputs) {
    if (input.default_value) {
      if (auto value = overriding_value(*input.default_value, choice)) sample.feeds[input.name] = *std::move(value);
      continue;
    }
    if (input.is_optional && !choice.switches_are_on()) continue;
    if (!is_known(input.facts.type))
      throw RunError(text("no synthetic value can be generated for the type of the input '{}'", input.name));
    Ints dims;
    for (const Dim dim : input.facts.shape.value_or(Dims(1 + (choice.attempt + 1) % 4, 2 + choice.set))) {
      dims.push_back(evaluate(dim, sizes).value());
    }
    sample.feeds[input.name] = make_values(input, dims, sizes, choice, profile.promise.of(input.name));
  }
  return sample;
}

}  // namespace onnxsmith
