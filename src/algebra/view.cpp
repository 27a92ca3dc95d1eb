#include "algebra/view.h"

#include <algorithm>
#include <numeric>

namespace onnxsmith {
namespace {

/// Deals the steps out to axes of the given extents, from the innermost on.
std::optional<std::vector<Steps>> cut(Steps steps, const Dims& extents) {
  std::vector<Steps> axes(extents.size());
  for (size_t axis = extents.size(); axis-- > 0;) {
    for (Dim wanted = extents[axis]; wanted != 1;) {
      if (steps.empty() || wanted.highest() < 1) return std::nullopt;
      Step& inner = steps.back();
      if (const auto rest = exact_div(wanted, inner.extent)) {
        axes[axis].insert(axes[axis].begin(), inner);
        wanted = *rest;
        steps.pop_back();
      } else if (const auto left = exact_div(inner.extent, wanted); left && left->highest() >= 1) {
        axes[axis].insert(axes[axis].begin(), {wanted, inner.stride});
        inner = {*left, inner.stride * wanted};
        wanted = 1;
      } else {
        return std::nullopt;
      }
    }
  }
  return steps.empty() ? std::optional(std::move(axes)) : std::nullopt;
}

}  // namespace

Steps normalized(const Steps& steps) {
  Steps result;
  for (const Step& step : steps) {
    if (step.extent == 1) continue;
    if (!result.empty() && result.back().stride == step.extent * step.stride) {
      result.back() = {result.back().extent * step.extent, step.stride};
    } else {
      result.push_back(step);
    }
  }
  return result;
}

Dim extent_of(const Steps& steps) {
  return std::ranges::fold_left(steps, Dim(1), [](Dim all, const Step& step) { return all * step.extent; });
}

std::vector<size_t> order_by_stride(const Steps& steps) {
  int64_t size = 211;
  const auto value_of = [&](Dim dim) { return dim.evaluate([&](Dim) { return size; }).value_or(INT64_MAX); };
  const auto vanishes = [&](Dim dim) { return !dim.is_constant() && value_of(dim) < 2; };
  const auto is_lost = [&](const Step& step) { return vanishes(step.extent) || vanishes(step.stride); };
  // Strided convolutions leave nothing of a short sound.
  for (int tries = 0; tries < 4 && std::ranges::any_of(steps, is_lost); ++tries) size = size * 16 + 1;
  std::vector<int64_t> typical;
  for (const Step& step : steps) typical.push_back(value_of(step.stride));
  std::vector<size_t> order(steps.size());
  std::ranges::iota(order, size_t{0});
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return typical[i]; });
  return order;
}

View View::contiguous(const Dims& shape) {
  View view{0, std::vector<Steps>(shape.size())};
  Dim stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1) view.axes[axis] = {{shape[axis], stride}};
    stride = stride * shape[axis];
  }
  return view;
}

Dims View::shape() const {
  Dims extents;
  for (const Steps& axis : axes) extents.push_back(extent_of(axis));
  return extents;
}

Steps View::flattened() const {
  Steps all;
  for (const Steps& axis : axes) all.append_range(axis);
  return normalized(all);
}

bool View::is_whole(Dim count) const { return offset == 0 && flattened() == normalized({{count, 1}}); }

View View::transposed(const std::vector<int64_t>& permutation) const {
  View result{offset};
  for (const int64_t axis : permutation) result.axes.push_back(axes.at(axis));
  return result;
}

std::optional<View> View::reshaped(const Dims& shape) const {
  return cut(flattened(), shape).transform([&](auto pieces) { return View{offset, std::move(pieces)}; });
}

std::optional<View> View::split(size_t axis, const Dims& extents) const {
  const auto pieces = cut(normalized(axes[axis]), extents);
  if (!pieces) return std::nullopt;
  View result = *this;
  result.axes.insert_range(result.axes.erase(result.axes.begin() + static_cast<int64_t>(axis)), *pieces);
  return result;
}

std::optional<View> View::expanded(const Dims& shape) const {
  if (shape.size() < axes.size()) return std::nullopt;
  View result = *this;
  result.axes.insert(result.axes.begin(), shape.size() - axes.size(), Steps{});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (result.axes[axis].empty()) result.axes[axis] = normalized({{shape[axis], 0}});
    if (extent_of(result.axes[axis]) != shape[axis]) return std::nullopt;
  }
  return result;
}

std::optional<View> View::sliced(size_t axis, Dim start, Dim length, int64_t step) const {
  if (step < 1 || length == 0) return std::nullopt;
  if (axes[axis].empty()) return length == 1 ? std::optional(*this) : std::nullopt;
  View result = *this;
  Steps& steps = result.axes[axis];
  // Only the outermost step can shrink, so the cut must fall on whole runs of the inner ones.
  const Dim run = extent_of(Steps(steps.begin() + 1, steps.end()));
  const auto first = exact_div(start, run);
  const auto count = exact_div(length, run);
  if (!first || !count || (step != 1 && run != 1)) return std::nullopt;
  result.offset = offset + *first * steps[0].stride;
  steps[0] = {*count, steps[0].stride * step};
  steps = normalized(steps);
  return result;
}

}  // namespace onnxsmith
