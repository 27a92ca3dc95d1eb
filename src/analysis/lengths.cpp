#include "analysis/lengths.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "ops/operands.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

/// How many there are, if the value counts positions.
std::optional<Dim> positions_in(const Value* value) {
  while (value->producer() && (only_moves_data(*value->producer()) || value->made_by("Cast")))
    value = value->producer()->input(0);
  const bool is_listed = value->constant() && is_numeric(value->type()) && value->constant()->count() > 2 &&
                         std::ranges::is_sorted(value->constant()->doubles());
  if (!value->made_by("Range") && !is_listed) return std::nullopt;
  return value->facts.shape ? product(*value->facts.shape) : Dim::unknown_size();
}

/// The size of what a use masks or cuts, if it does.
std::optional<Dim> bounded_extent(Use use) {
  const Node& node = *use.node;
  const auto size = [&](int64_t axis) {
    const auto at = normalize_axis(axis, node.input(0)->rank());
    return at ? (*node.input(0)->facts.shape)[*at] : Dim::unknown_size();
  };
  if (node.is_any({"Less", "LessOrEqual", "Greater", "GreaterOrEqual"})) return positions_in(node.input(1 - use.index));
  if (node.is_any({"LSTM", "GRU", "RNN"}) && use.index == 4) return size(node.int_or("layout", 0));
  if (node.is("ReverseSequence") && use.index == 1) return size(node.int_or("time_axis", 0));
  if (node.is("Range") && use.index == 1) return Dim::unknown_size();
  if (!node.is("Slice") || use.index != 2) return std::nullopt;
  const Ints axes = ints_operand(node, "axes", 3).value_or(Ints{});
  return axes.size() == 1 ? size(axes[0]) : Dim::unknown_size();
}

}  // namespace

std::optional<LengthUse> length_use(const Value& input) {
  constexpr size_t longest_walk = 256;
  const bool is_column = input.rank() == 2 && input.facts.shape->back() == 1;
  if (!is_integer(input.type()) || bits_of(input.type()) < 32 || (input.rank() > 1 && !is_column)) return std::nullopt;
  LengthUse found;
  bool is_length = false;
  std::unordered_set<const Value*> seen;
  for (std::vector pending{std::pair(&input, LengthUse{})}; !pending.empty() && seen.size() < longest_walk;) {
    const auto [value, so_far] = pending.back();
    pending.pop_back();
    if (!value || !seen.insert(value).second) continue;
    if (so_far.hop > found.hop) std::tie(found.hop, found.window) = std::pair(so_far.hop, so_far.window);
    for (const Use use : value->uses()) {
      const Node& node = *use.node;
      // What also says where to start is a position.
      if ((node.is("Range") && use.index == 0) || (node.is("Slice") && use.index == 1)) return std::nullopt;
      if (const auto extent = bounded_extent(use)) {
        is_length = true;
        if (!found.extent && extent->depends_only_on_inputs() && (!extent->is_constant() || so_far.hop == 1))
          found.extent = extent;
        continue;
      }
      LengthUse next = so_far;
      const double number = node.inputs().size() == 2 ? constant_scalar(node.input(1 - use.index)).value_or(0) : 0;
      if (node.is("Div") && use.index == 0 && number > 1) {
        next.hop *= number;
        is_length = is_length || is_integer(value->type()) ||
                    (node.output()->only_reader() && node.output()->only_reader()->is_any({"Floor", "Ceil"}));
      } else if (node.is_any({"Add", "Sub"})) {
        next.window += std::max(node.is("Sub") ? number : -number, 0.0) * next.hop;
      } else if (!(only_moves_data(node) && use.index == 0) &&
                 !node.is_any({"Cast", "Ceil", "Clip", "Floor", "Max", "Min", "Mul", "ReduceMax", "TopK"})) {
        continue;
      }
      pending.emplace_back(node.output(), next);
    }
  }
  return is_length ? std::optional(found) : std::nullopt;
}

}  // namespace onnxsmith
