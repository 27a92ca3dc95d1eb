#include "inputs/namesake_sizes.h"

#include <utility>

#include "analysis/namesake_links.h"

namespace onnxsmith {
namespace {

class Parting {
 public:
  Parting(const InputProfile& profile, const std::vector<Constraint>& demands, SizeValues& values)
      : symbols_(open_sizes(profile)), links_(linked_namesakes(demands)), values_(values) {
    for (const Constraint& demand : demands) {
      if (!holds(demand, values)) continue;
      for (const Dim side : {demand.left, demand.right}) {
        for (const Dim symbol : side.symbols()) demands_on_[symbol].push_back(&demand);
      }
    }
    for (const InputSpec& input : profile.inputs) {
      const Dims shape = input.facts.shape.value_or(Dims{});
      if (input.default_value) fixed_.insert_range(shape);
      if (input.role == InputSpec::Role::Mask) of_masks_.insert_range(shape);
    }
  }

  void part_unlinked(bool grows_first) {
    std::unordered_map<Dim, Dims> groups;
    for (const Dim symbol : symbols_) groups[substitute(symbol, links_)].push_back(symbol);
    std::map<std::string, std::vector<int64_t>> taken;
    Dims order = symbols_;
    if (grows_first) std::ranges::reverse(order);
    for (const Dim symbol : order) {
      if (!groups.contains(symbol) || plain_name(symbol).empty()) continue;
      // A few unlike sizes show a mix-up, and many would make the inputs large.
      constexpr size_t most_unlike = 4;
      std::vector<int64_t>& sizes = taken[plain_name(symbol)];
      if (sizes.size() == most_unlike) continue;
      const int64_t size = values_.at(symbol);
      // Sizes of 16 or more are those of images, whose strides may have escaped inference.
      for (const int64_t step : size >= 16 ? Ints{8, 16, 32, 64, size} : Ints{2, 1, 3, 4, 8, size}) {
        if (!std::ranges::contains(sizes, values_.at(symbol))) break;
        if (!std::ranges::contains(sizes, size + step)) try_size(groups[symbol], size + step);
      }
      sizes.push_back(values_.at(symbol));
    }
  }

  void part_linked() {
    for (const Dim symbol : symbols_) {
      if (!links_.contains(symbol) || !values_.contains(links_.at(symbol))) continue;
      // A mask keeps its rows and its holes.
      if (values_.at(links_.at(symbol)) == 1) {
        try_size({symbol}, 2);
      } else if (!of_masks_.contains(symbol)) {
        try_size({symbol}, 1);
      }
    }
  }

 private:
  void try_size(const Dims& group, int64_t size) {
    if (std::ranges::any_of(group, [&](Dim symbol) { return fixed_.contains(symbol); })) return;
    Ints before;
    for (const Dim symbol : group) before.push_back(std::exchange(values_.at(symbol), size));
    const auto is_allowed = [&](Dim symbol) {
      return std::ranges::all_of(demands_on_[symbol], [&](const Constraint* each) { return holds(*each, values_); });
    };
    if (std::ranges::all_of(group, is_allowed)) return;
    for (size_t i = 0; i < group.size(); ++i) values_[group[i]] = before[i];
  }

  Dims symbols_;
  SizeMap links_;
  SizeValues& values_;
  std::unordered_map<Dim, std::vector<const Constraint*>> demands_on_;
  std::unordered_set<Dim> fixed_;
  std::unordered_set<Dim> of_masks_;
};

}  // namespace

Dims open_sizes(const InputProfile& profile) {
  Dims symbols;
  std::unordered_set<Dim> seen;
  for (const InputSpec& input : profile.inputs) {
    for (const Dim dim : input.facts.shape.value_or(Dims{})) {
      if (!dim.is_constant() && seen.insert(dim).second) symbols.push_back(dim);
    }
  }
  return symbols;
}

void part_namesakes(const InputProfile& profile, const std::vector<Constraint>& demands, SizeValues& values,
                    bool grows_first) {
  Parting parting(profile, demands, values);
  parting.part_unlinked(grows_first);
  parting.part_linked();
}

InputProfile with_equal_namesakes(InputProfile profile) {
  for (const auto& [size, first] : first_namesakes(open_sizes(profile)))
    profile.demands.push_back({{Constraint::Kind::Equal, size, first}, SizeDemand::When::Perhaps});
  return profile;
}

}  // namespace onnxsmith
