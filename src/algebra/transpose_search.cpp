#include "algebra/transpose_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

namespace onnxsmith {
namespace {

/// The source's axes, as they stand after some Transposes.
using Order = std::vector<int64_t>;
/// Four blocks of axes lie between these places.
using Bounds = std::array<size_t, 5>;

Order identity(size_t rank) {
  Order order(rank);
  std::ranges::iota(order, 0);
  return order;
}

Spelling step_of(const Dims& extents, const Order& order, const Bounds& bounds, const Order& permutation) {
  Spelling step{Dims(permutation.size(), 1), permutation};
  for (size_t block = 0; block < permutation.size(); ++block) {
    for (size_t i = bounds.at(block); i < bounds.at(block + 1); ++i)
      step.before[block] = step.before[block] * extents[order[i]];
  }
  return step;
}

Order moved(const Order& order, const Bounds& bounds, const Order& permutation) {
  Order next;
  for (const int64_t block : permutation)
    next.append_range(std::span(order).first(bounds.at(block + 1)).subspan(bounds.at(block)));
  return next;
}

std::vector<Bounds> all_bounds(size_t rank) {
  std::vector<Bounds> all;
  for (size_t a = 0; a <= rank; ++a) {
    for (size_t b = a; b <= rank; ++b) {
      for (size_t c = b; c <= rank; ++c) all.push_back({0, a, b, c, rank});
    }
  }
  return all;
}

Spelling with_short_extents(Spelling whole, int64_t longest, size_t most_axes) {
  for (auto axis = std::ssize(whole.before); axis-- > 0 && whole.before.size() < most_axes;) {
    const int64_t extent = whole.before[axis].constant().value_or(0);
    if (extent <= longest) continue;
    const auto [outer, inner] = balanced_factors(extent);
    whole.before[axis] = inner;
    whole.before.insert(whole.before.begin() + axis, outer);
    for (int64_t& each : whole.permutation) each += each > axis ? 1 : 0;
    whole.permutation.insert(std::ranges::find(whole.permutation, axis) + 1, axis + 1);
  }
  return whole;
}

}  // namespace

std::pair<int64_t, int64_t> balanced_factors(int64_t size) {
  auto factor = std::max<int64_t>(1, std::llround(std::floor(std::sqrt(size))));
  while (size % factor != 0) --factor;
  return {factor, size / factor};
}

std::optional<std::vector<Spelling>> allowed_transposes(const Spelling& whole, int64_t longest,
                                                        const std::function<bool(const Spelling&)>& is_allowed) {
  // The search visits every order of the axes.
  constexpr size_t most_axes = 6;
  constexpr int most_steps = 3;
  const auto [extents, goal] = with_short_extents(whole, longest, most_axes);
  if (extents.size() > most_axes) return std::nullopt;
  const auto cuts = all_bounds(extents.size());
  std::map<Order, std::vector<Spelling>> paths{{identity(extents.size()), {}}};
  std::vector<Order> frontier{identity(extents.size())};
  for (int depth = 0; depth < most_steps && !paths.contains(goal); ++depth) {
    for (const Order& order : std::exchange(frontier, {})) {
      for (Order permutation = identity(4);
           !paths.contains(goal) && std::ranges::next_permutation(permutation).found;) {
        for (const Bounds& bounds : cuts) {
          const Order next = moved(order, bounds, permutation);
          if (paths.contains(next) || (depth + 1 == most_steps && next != goal)) continue;
          const Spelling step = step_of(extents, order, bounds, permutation);
          if (!is_allowed(step)) continue;
          (paths[next] = paths[order]).push_back(step);
          frontier.push_back(next);
        }
      }
    }
  }
  return paths.contains(goal) ? std::optional(paths[goal]) : std::nullopt;
}

std::vector<Spelling> block_swaps(const Spelling& whole) {
  const Order swap{0, 2, 1, 3};
  const Order& goal = whole.permutation;
  std::vector<Spelling> steps;
  for (Order order = identity(goal.size()); order != goal;) {
    const size_t place = std::ranges::mismatch(order, goal).in1 - order.begin();
    const size_t start = std::ranges::find(order, goal[place]) - order.begin();
    size_t end = start + 1;
    while (end < order.size() && order[end] == goal[place + end - start]) ++end;
    const Bounds bounds{0, place, start, end, order.size()};
    steps.push_back(step_of(whole.before, order, bounds, swap));
    order = moved(order, bounds, swap);
  }
  return steps;
}

}  // namespace onnxsmith
