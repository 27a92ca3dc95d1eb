// From a View back to the operators that produce it.

#include <algorithm>
#include <utility>

#include "algebra/view.h"

namespace onnxsmith {
namespace {

/// Takes each step as one axis of the Transpose. Steps of extent 1 go first in the source.
std::optional<Spelling> spell(const Steps& steps, Dim count) {
  std::vector<size_t> order = order_by_stride(steps);
  std::ranges::stable_partition(order, [&](size_t i) { return steps[i].extent == 1; });
  Spelling spelling{Dims(steps.size()), std::vector<int64_t>(steps.size())};
  Dim stride = 1;
  for (size_t place = order.size(); place-- > 0;) {
    const Step& step = steps[order[place]];
    if (step.extent != 1 && step.stride != stride) return std::nullopt;
    stride = stride * step.extent;
    spelling.before[place] = step.extent;
    spelling.permutation[order[place]] = static_cast<int64_t>(place);
  }
  return stride == count ? std::optional(std::move(spelling)) : std::nullopt;
}

/// The part of `offset` that whole strides make up.
Dim strides_within(Dim offset, Dim stride) {
  if (offset.is_constant() && stride.is_constant()) return floor_div(offset, stride);
  return exact_div(offset, stride).value_or(0);
}

}  // namespace

std::optional<Spelling> shortest_spelling(const View& view, Dim count) {
  return view.offset == 0 ? spell(view.flattened(), count) : std::nullopt;
}

std::optional<Spelling> spelling_behind_leading_axes(const View& view, const Dims& source) {
  const View stored = View::contiguous(source);
  const auto moved = std::ranges::mismatch(view.axes, stored.axes).in1;
  Steps steps;
  for (const Steps& axis : std::span(view.axes.begin(), moved)) steps.append_range(axis);
  steps.append_range(View{0, {moved, view.axes.end()}}.flattened());
  return view.offset == 0 ? spell(steps, product(source)) : std::nullopt;
}

std::optional<Spelling> spelling_onto(const View& view, Dim count) {
  Steps steps;
  for (const Steps& axis : view.axes) {
    if (axis.size() > 1) return std::nullopt;
    steps.push_back(axis.empty() ? Step{1, 1} : axis[0]);
  }
  return view.offset == 0 ? spell(steps, count) : std::nullopt;
}

std::optional<Spelling> spelling_from(const View& view, const Dims& source) {
  const auto shortest = shortest_spelling(view, product(source));
  if (!shortest) return std::nullopt;
  // Each axis of the shortest Transpose must be a run of whole source axes.
  std::vector<std::vector<int64_t>> runs(shortest->before.size());
  std::vector<int64_t> ones;
  size_t run = 0;
  Dim filled = 1;
  for (int64_t axis = 0; axis < std::ssize(source); ++axis) {
    if (source[axis] != 1 && run == runs.size()) return std::nullopt;
    (source[axis] == 1 ? ones : runs[run]).push_back(axis);
    filled = filled * source[axis];
    if (source[axis] != 1 && filled == shortest->before[run]) {
      ++run;
      filled = 1;
    }
  }
  if (run != runs.size()) return std::nullopt;
  Spelling spelling{source};
  for (const int64_t each : shortest->permutation) spelling.permutation.append_range(runs[each]);
  // Axes of size 1 can go anywhere, so they go where the result has them.
  const Dims wanted = view.shape();
  for (size_t at = 0; !ones.empty(); ++at) {
    if (at < spelling.permutation.size() && (at >= wanted.size() || wanted[at] != 1)) continue;
    spelling.permutation.insert(spelling.permutation.begin() + static_cast<int64_t>(at), ones.front());
    ones.erase(ones.begin());
  }
  return spelling;
}

std::optional<Box> box_of(const View& view, Dim count) {
  Steps used = view.flattened();
  std::erase_if(used, [](const Step& step) { return step.stride == 0; });
  Steps sorted;
  for (const size_t i : order_by_stride(used)) sorted.push_back(used[i]);
  Steps runs = normalized(sorted);
  if (runs.empty() || runs.back().stride != 1) runs.push_back({1, 1});

  Box box;
  Dim span = count;
  Dim offset = view.offset;
  for (const auto& [length, stride] : runs) {
    const auto extent = exact_div(span, stride);
    const Dim start = strides_within(offset, stride);
    if (!extent || !provably_le(0, start) || !provably_le(start + length, *extent)) return std::nullopt;
    box.shape.push_back(*extent);
    box.starts.push_back(start);
    box.lengths.push_back(length);
    offset = offset - start * stride;
    span = stride;
  }
  if (offset != 0) return std::nullopt;

  // Packed into the box, each step keeps its place in the order and loses the gaps.
  const std::vector<size_t> order = order_by_stride(used);
  Dims packed(used.size());
  Dim stride = 1;
  for (size_t place = order.size(); place-- > 0;)
    packed[order[place]] = std::exchange(stride, stride * used[order[place]].extent);
  Steps steps = view.flattened();
  auto next = packed.begin();
  for (Step& step : steps) step.stride = step.stride == 0 ? Dim(0) : *next++;
  auto repacked = View{0, {steps}}.reshaped(view.shape());
  if (!repacked) return std::nullopt;
  box.view = *std::move(repacked);
  return box;
}

}  // namespace onnxsmith
