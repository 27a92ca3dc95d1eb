#include "analysis/element_bounds.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/views.h"
#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

const Bounds either{0, 1};

Bounds hull(const Bounds& a, const Bounds& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.exact == b.exact ? a.exact : std::nullopt};
}

Bounds truth_of(const Bounds& x) { return x.is(0) ? x : (x.low > 0 || x.high < 0 ? Bounds::of(1.0) : either); }
Bounds negation(const Bounds& truth) { return {1 - truth.high, 1 - truth.low}; }

Bounds arithmetic(const Node& node, const Bounds& a, Bounds b) {
  if (node.is("Sub")) b = {-b.high, -b.low, b.exact.transform([](Dim x) { return 0 - x; })};
  if (a.exact && b.exact && !node.is("Min") && !node.is("Max"))
    return Bounds::of(node.is("Mul") ? *a.exact * *b.exact : *a.exact + *b.exact);
  if (node.is("Min")) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (node.is("Max")) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  const auto corners = node.is("Mul") ? std::vector{a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}
                                      : std::vector{a.low + b.low, a.high + b.high};
  if (std::ranges::any_of(corners, [](double x) { return std::isnan(x); })) return {};
  return {std::ranges::min(corners), std::ranges::max(corners)};
}

/// What overflows the tensor's own type is infinite there.
Bounds within_type(Bounds bounds, ElementType type) {
  if (type != ElementType::Float && type != ElementType::Float16) return bounds;
  const double largest = type == ElementType::Float ? std::numeric_limits<float>::max() * (1 + 0x1p-26) : 65519;
  if (bounds.low < -largest) bounds.low = Bounds{}.low;
  if (bounds.high > largest) bounds.high = Bounds{}.high;
  return bounds;
}

Dims any_position(size_t rank) {
  Dims index(rank);
  std::ranges::generate(index, Dim::unknown_size);
  return index;
}

}  // namespace

Dim ElementBounds::assumed(Dim dim) const {
  if (equal_sizes.empty()) return dim;
  return dim.substitute(
      [&](Dim atom) { return equal_sizes.contains(atom) ? std::optional(equal_sizes.at(atom)) : std::nullopt; });
}

Dims ElementBounds::shape_of(const Value* value) const {
  Dims shape = value->facts.shape.value_or(Dims{});
  for (Dim& dim : shape) dim = assumed(relations_.resolve(dim));
  return shape;
}

bool ElementBounds::proves_nonnegative(Dim expression) const {
  return provably_le(0, expression) ||
         std::ranges::any_of(premises, [&](Dim premise) { return provably_le(premise, expression); });
}

/// Whether the expression is at least 0.
Bounds ElementBounds::sign_test(Dim expression) const {
  if (proves_nonnegative(expression)) return Bounds::of(1.0);
  return proves_nonnegative(-1 - expression) ? Bounds::of(0.0) : either;
}

Bounds ElementBounds::anywhere(const Value* value) {
  return at(value, any_position(std::max<int64_t>(value->rank(), 0)));
}

Bounds ElementBounds::at(const Value* value, const Dims& index) {
  constexpr int deepest = 64;
  if (depth_ == 0) budget_ = 2000;
  const Bounds unknown = value->type() == ElementType::Bool ? either : Bounds{};
  if (value->rank() != std::ssize(index) || depth_ == deepest || --budget_ < 0) return unknown;
  if (const auto position = value->facts.contents ? constants(index) : std::nullopt) {
    const auto is_inside = [](int64_t i, Dim extent) { return i >= 0 && is_less(i, extent) == true; };
    return std::ranges::equal(*position, *value->facts.shape, is_inside)
               ? Bounds::of(assumed(element_at(value->facts, *position)))
               : unknown;
  }
  if (value->constant()) return of_constant(*value->constant(), index);
  if (!value->producer()) return inputs.contains(value) ? inputs.at(value) : unknown;
  if (value != value->producer()->output()) return unknown;
  ++depth_;
  Bounds bounds = compute(*value->producer(), index);
  --depth_;
  if (value->type() == ElementType::Bool) bounds = {std::max(bounds.low, 0.0), std::min(bounds.high, 1.0)};
  return within_type(bounds, value->type());
}

/// An input at the output's position. Where it may or may not be broadcast, its position is not known.
Bounds ElementBounds::operand(const Node& node, size_t input, const Dims& index) {
  const Dims own = shape_of(node.input(input));
  const Dims whole = shape_of(node.output());
  if (own.size() > whole.size()) return {};
  Dims position;
  for (size_t axis = whole.size() - own.size(); const Dim extent : own) {
    position.push_back(extent == 1 ? Dim(0) : (extent == whole[axis] ? index[axis] : Dim::unknown_size()));
    ++axis;
  }
  return at(node.input(input), position);
}

Bounds ElementBounds::compare(const Node& node, const Bounds& a, const Bounds& b) const {
  const auto at_least = [&](const Bounds& x, const Bounds& y) {
    if (x.exact && y.exact) return sign_test(*x.exact - *y.exact);
    return x.low >= y.high ? Bounds::of(1.0) : (x.high < y.low ? Bounds::of(0.0) : either);
  };
  if (node.is("GreaterOrEqual")) return at_least(a, b);
  if (node.is("LessOrEqual")) return at_least(b, a);
  if (node.is("Less")) return negation(at_least(a, b));
  if (node.is("Greater")) return negation(at_least(b, a));
  return {at_least(a, b).low * at_least(b, a).low, at_least(a, b).high * at_least(b, a).high};
}

Bounds ElementBounds::compute(const Node& node, const Dims& index) {
  const auto input = [&](size_t i) { return operand(node, i, index); };
  const bool is_binary = node.inputs().size() == 2;
  if (is_binary && node.is_any({"Add", "Sub", "Mul", "Min", "Max"})) return arithmetic(node, input(0), input(1));
  if (node.is_any({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}))
    return compare(node, input(0), input(1));
  if (node.is_any({"And", "Or"})) {
    const Bounds a = input(0);
    const Bounds b = input(1);
    return node.is("And") ? Bounds{a.low * b.low, a.high * b.high}
                          : Bounds{std::max(a.low, b.low), std::max(a.high, b.high)};
  }
  if (node.is("Not")) return negation(input(0));
  if (node.is_any({"Sigmoid", "Softmax"})) return either;
  if (node.is("Expand")) return input(0);
  if (node.is("Where")) {
    const Bounds condition = input(0);
    return condition.low == condition.high ? input(condition.is(0) ? 2 : 1) : hull(input(1), input(2));
  }
  if (node.is("Cast")) {
    const Bounds x = input(0);
    const ElementType to = node.output()->type();
    if (to == ElementType::Bool) return truth_of(x);
    if (is_float(to)) return {x.low, x.high};
    return is_lossless_cast(node.input(0)->type(), to) || (is_integer(node.input(0)->type()) && bits_of(to) >= 32)
               ? x
               : Bounds{};
  }
  if (node.is("ConstantOfShape")) {
    const Attribute* fill = node.attribute("value");
    return fill ? of_constant(fill->tensors[0].tensor, {0}) : Bounds::of(0.0);
  }
  if (node.is("Range")) {
    const Bounds start = anywhere(node.input(0));
    const Bounds step = anywhere(node.input(2));
    return start.exact && step.exact ? Bounds::of(*start.exact + *step.exact * index[0]) : Bounds{};
  }
  if (node.is("Trilu") && index.size() >= 2) {
    const auto shift = node.input(1) ? anywhere(node.input(1)).exact : Dim(0);
    const Dim above = index.back() - index[index.size() - 2] - shift.value_or(Dim::unknown_integer());
    const Bounds kept = sign_test(node.int_or("upper", 1) != 0 ? above : 0 - above);
    return kept.is(0) ? kept : (kept.is(1) ? input(0) : hull(input(0), Bounds::of(0.0)));
  }
  if (is_layout(node) || node.is("Slice")) return rearranged(node, index);
  if (node.is("Concat")) return joined(node, index);
  if (node.is_any({"Gather", "GatherElements", "GatherND", "ScatterND", "Tile"})) return gathered(node, index);
  return {};
}

Bounds ElementBounds::rearranged(const Node& node, const Dims& index) {
  const Dims from = shape_of(node.input(0));
  Dims position = any_position(from.size());
  if (const auto permutation = node.is("Transpose") ? transpose_permutation(node) : std::nullopt) {
    for (size_t axis = 0; axis < position.size(); ++axis) position[(*permutation)[axis]] = index[axis];
  } else if (const auto cuts = node.is("Slice") ? slice_axes(node) : std::nullopt) {
    position = index;
    for (const auto& [axis, start, end, step] : *cuts) {
      const auto span = slice_span(assumed(start), assumed(end), step, from[axis], relations_);
      // A slice that starts past the end has no element to ask about.
      const bool starts_as_written = step > 0 && relations_.is_nonnegative(start);
      position[axis] =
          span ? (starts_as_written ? assumed(start) : span->start) + index[axis] * step : Dim::unknown_size();
    }
  } else if (keeps_order(node)) {
    // Axes keep their positions where only axes of size 1 come and go.
    const Dims to = shape_of(node.output());
    const auto is_long = [](Dim extent) { return extent != 1; };
    if (std::ranges::equal(from | std::views::filter(is_long), to | std::views::filter(is_long))) {
      for (size_t axis = 0, next = 0; axis < from.size(); ++axis) {
        while (is_long(from[axis]) && !is_long(to[next])) ++next;
        position[axis] = is_long(from[axis]) ? index[next++] : 0;
      }
    }
  }
  return at(node.input(0), position);
}

Bounds ElementBounds::joined(const Node& node, Dims index) {
  const auto axis = normalize_axis(node.int_or("axis", 0), std::ssize(index));
  std::optional<Bounds> all;
  for (const Value* part : node.inputs()) {
    if (!axis || part->rank() != std::ssize(index)) return {};
    const Dim extent = shape_of(part)[*axis];
    if (!sign_test(index[*axis]).is(0) && !sign_test(index[*axis] - extent).is(1)) {
      const Bounds bounds = at(part, index);
      all = hull(all.value_or(bounds), bounds);
    }
    index[*axis] = index[*axis] - extent;
  }
  return all.value_or(Bounds{});
}

Bounds ElementBounds::gathered(const Node& node, const Dims& index) {
  if (!node.is("ScatterND")) {
    const Bounds any = anywhere(node.input(0));
    return {any.low, any.high};
  }
  if (node.string_or("reduction", "none") != "none") return {};
  // Assigning to a whole tensor exports as a scatter in which every position names itself.
  const Dims updates = shape_of(node.input(2));
  bool replaces_all = updates == shape_of(node.output()) && node.input(1)->rank() == std::ssize(index) + 1;
  for (int64_t axis = 0; replaces_all && axis < std::ssize(index); ++axis) {
    Dims position = index;
    position.emplace_back(axis);
    replaces_all = updates[axis] == 1 || at(node.input(1), position).exact == index[axis];
  }
  return replaces_all ? at(node.input(2), index) : hull(at(node.input(0), index), anywhere(node.input(2)));
}

/// A stored triangle or band is read by its diagonals; any other constant gives its range.
Bounds ElementBounds::of_constant(const Tensor& tensor, const Dims& index) {
  constexpr int64_t largest = int64_t{1} << 22U;
  if (!is_numeric(tensor.type()) || tensor.count() == 0 || tensor.count() > largest) return {};
  const std::vector<double> values = tensor.doubles();
  if (std::ranges::any_of(values, [](double x) { return std::isnan(x); })) return {};
  const auto [low, high] = std::ranges::minmax(values);
  if (low == high && is_integer(tensor.type())) return Bounds::of(Dim(tensor.integers()[0]));
  const Ints& dims = tensor.dims();
  if (const auto line = std::ranges::find(dims, tensor.count()); line != dims.end() && is_integer(tensor.type())) {
    const bool counts_up =
        std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) == values.end();
    if (counts_up) return Bounds::of(index[line - dims.begin()] + static_cast<int64_t>(low));
  }
  if (low == high || dims.size() < 2) return {low, high};

  const int64_t rows = dims[dims.size() - 2];
  const int64_t columns = dims.back();
  std::vector<Bounds> diagonals(rows + columns - 1, Bounds{high, low});
  for (int64_t i = 0; i < tensor.count(); ++i) {
    Bounds& diagonal = diagonals[i % columns - i / columns % rows + rows - 1];
    diagonal.low = std::min(diagonal.low, values[i]);
    diagonal.high = std::max(diagonal.high, values[i]);
  }
  const Dim place = index.back() - index[index.size() - 2] + (rows - 1);
  const auto numbers = std::views::iota(int64_t{0}, std::ssize(diagonals));
  const auto first =
      std::ranges::partition_point(numbers, [&](int64_t n) { return proves_nonnegative(place - (n + 1)); });
  const auto last =
      std::ranges::partition_point(numbers, [&](int64_t n) { return !proves_nonnegative(n - 1 - place); });
  Bounds bounds{high, low};
  for (auto n = first; n < last; ++n) bounds = hull(bounds, diagonals[*n]);
  return first < last ? bounds : Bounds{low, high};
}

}  // namespace onnxsmith
