#include "verify/layer_effects.h"

#include <algorithm>
#include <ranges>

namespace onnxsmith {

std::vector<LayerEffect> find_layer_effects(const std::vector<LayerEffect>& own, double total,
                                            const ExcessWith& measure) {
  constexpr int most_splits = 12;
  struct Group {
    std::span<const LayerEffect> layers;
    double excess;
  };
  const auto measured = [&](std::span<const LayerEffect> layers) {
    return Group{layers, measure(layers | std::views::transform(&LayerEffect::matrix) | std::ranges::to<std::set>())};
  };
  std::vector<Group> groups{{own, total}};
  for (int split = 0; split < most_splits; ++split) {
    Group& worst = *std::ranges::max_element(
        groups, {}, [](const Group& group) { return group.layers.size() > 1 ? group.excess : -1; });
    const auto layers = worst.layers;
    if (layers.size() < 2) break;
    worst = measured(layers.first(layers.size() / 2));
    groups.push_back(measured(layers.subspan(layers.size() / 2)));
  }
  std::vector<LayerEffect> effects;
  for (const auto& [layers, excess] : groups) {
    const double sum = std::ranges::fold_left(layers | std::views::transform(&LayerEffect::excess), 0.0, std::plus{});
    for (const auto& [matrix, error] : layers)
      effects.push_back({matrix, sum > 0 ? excess * error / sum : excess / static_cast<double>(layers.size())});
  }
  std::ranges::stable_sort(effects, std::greater{}, &LayerEffect::excess);
  return effects;
}

}  // namespace onnxsmith
