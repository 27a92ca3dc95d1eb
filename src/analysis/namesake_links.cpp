#include "analysis/namesake_links.h"

#include <algorithm>

namespace onnxsmith {

std::vector<std::pair<Dim, Dim>> NamesakeLinks::meet(const Dims& sizes) {
  constexpr size_t most_remembered = 4;
  Dims operands;
  for (const Dim size : sizes) operands.append_range(broadcast_operands(size));
  std::erase_if(operands, [](Dim operand) { return operand.is_constant(); });
  std::vector<std::pair<Dim, Dim>> links;
  for (const Dim operand : operands) {
    Dims& partners = met_.try_emplace(operand, Dims{operand}).first->second;
    for (const Dim other : operands) {
      if (std::ranges::contains(partners, other)) continue;
      const size_t before = links.size();
      for (const Dim partner : partners) links.append_range(namesakes_between(partner, other));
      if (links.size() == before && partners.size() < most_remembered) partners.push_back(other);
    }
  }
  return links;
}

SizeMap linked_namesakes(std::span<const Constraint> constraints) {
  SizeMap parents;
  const auto root = [&](Dim size) {
    while (parents.contains(size)) size = parents.at(size);
    return size;
  };
  NamesakeLinks links;
  for (const Constraint& constraint : constraints) {
    if (constraint.kind == Constraint::Kind::AtMost) continue;
    for (const auto& [a, b] : links.meet({constraint.left, constraint.right})) {
      const auto [older, younger] = std::ranges::minmax({root(a), root(b)}, &Dim::sorts_before);
      if (older != younger) parents[younger] = older;
    }
  }
  for (auto& [size, parent] : parents) parent = root(parent);
  return parents;
}

}  // namespace onnxsmith
