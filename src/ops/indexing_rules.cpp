#include <algorithm>

#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

/// Exporters write "to the end" as the largest int64 or int32; no extent is that large.
constexpr int64_t beyond_any_extent = INT32_MAX;

std::optional<Dim> forward_bound(Dim bound, Dim extent, const SizeRelations& relations) {
  if (!extent.is_constant() && bound.lowest() >= beyond_any_extent) return extent;
  if (!extent.is_constant() && bound.highest() <= -beyond_any_extent) return 0;
  if (bound == 0) return bound;
  if (relations.is_nonnegative(bound)) return min(bound, extent);
  if (bound.highest() < 0) return relations.is_nonnegative(extent + bound) ? extent + bound : max(extent + bound, 0);
  return std::nullopt;
}

std::optional<Span> backward_span(Dim start, Dim end, int64_t step, Dim extent) {
  if (start == -1 && end.highest() <= -beyond_any_extent) return Span{extent - 1, ceil_div(extent, -step), step};
  const auto known = constants(Dims{start, end, extent});
  // ONNX Runtime reads the largest integer as "to the beginning" here, and the standard does not.
  if (!known || extent == 0 || end.lowest() >= beyond_any_extent) return std::nullopt;
  const int64_t size = (*known)[2];
  const auto wrapped = [&](int64_t at) { return at < 0 ? at + size : at; };
  const int64_t first = std::clamp<int64_t>(wrapped((*known)[0]), 0, size - 1);
  const int64_t stop = std::clamp<int64_t>(wrapped((*known)[1]), -1, size - 1);
  return Span{first, max(ceil_div(first - stop, -step), 0), step};
}

void slice(ShapeContext& context) {
  if (!context.shape(0)) return;
  const auto axes = slice_axes(context.node);
  Dims& result = context.output().shape.emplace(*context.shape(0));
  if (!axes) {
    const auto named = normalize_axes(ints_operand(context.node, "axes", 3), std::ssize(result));
    for (int64_t axis = 0; axis < std::ssize(result); ++axis) {
      if (!named || named->empty() || std::ranges::contains(*named, axis)) result[axis] = Dim::unknown_size();
    }
    return;
  }
  std::vector<Span> spans(result.size(), Span{0, 0, 1});
  bool is_static = true;
  for (const auto& [axis, start, end, step] : *axes) {
    const auto span = slice_span(start, end, step, result[axis], context.relations);
    result[axis] = span ? span->length : Dim::unknown_size();
    is_static = is_static && span && span->start.is_constant();
    if (span) spans[axis] = *span;
  }
  if (!is_static || !context.contents(0)) return;
  context.output().contents = tabulate(result, [&](Ints index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = *spans[axis].start.constant() + index[axis] * spans[axis].step;
    }
    return element_at(context.node.input(0)->facts, index);
  });
}

void gather(ShapeContext& context) {
  const Dims* data = context.shape(0);
  const Dims* indices = context.shape(1);
  const auto axis = normalize_axis(context.node.int_or("axis", 0), context.node.input(0)->rank());
  if (!axis || !indices) return;
  Dims& result = context.output().shape.emplace(*data);
  result.insert_range(result.erase(result.begin() + *axis), *indices);
  if (const Node* range = context.node.input(1)->made_by("Range"); range && range->input(1)->facts.contents) {
    for (const Dim limit : *range->input(1)->facts.contents)
      context.relations.require(Constraint::Kind::AtMost, limit, (*data)[*axis]);
  }
  if (!context.contents(0) || !context.contents(1)) return;
  context.output().contents = tabulate(result, [&](Ints index) {
    const auto first = index.begin() + *axis;
    const auto last = first + std::ssize(*indices);
    const auto picked = element_at(context.node.input(1)->facts, Ints(first, last)).constant();
    const auto position = picked ? normalize_axis(*picked, *(*data)[*axis].constant()) : std::nullopt;
    if (!position) return Dim::unknown_integer();
    index.insert(index.erase(first, last), *position);
    return element_at(context.node.input(0)->facts, index);
  });
}

void concat(ShapeContext& context) {
  const Values& parts = context.node.inputs();
  const int64_t rank = parts[0]->rank();
  const auto axis = normalize_axis(context.node.int_or("axis", 0), rank);
  if (!axis || std::ranges::any_of(parts, [&](Value* part) { return part->rank() != rank; })) return;
  Dims& result = context.output().shape.emplace(*context.shape(0));
  for (const Value* part : std::span(parts).subspan(1)) {
    for (int64_t i = 0; i < rank; ++i) {
      const Dim dim = (*part->facts.shape)[i];
      if (i != *axis) context.require_equal(result[i], dim);
      if (i == *axis || dim.sorts_before(result[i])) result[i] = i == *axis ? result[i] + dim : dim;
    }
  }
  const bool all_known = std::ranges::all_of(parts, [](Value* part) { return part->facts.contents.has_value(); });
  if (!all_known || !context.contradiction.empty()) return;
  context.output().contents = tabulate(result, [&](Ints index) {
    const auto extent = [&](size_t part) { return *(*parts[part]->facts.shape)[*axis].constant(); };
    size_t part = 0;
    while (index[*axis] >= extent(part)) index[*axis] -= extent(part++);
    return element_at(parts[part]->facts, index);
  });
}

void split(ShapeContext& context) {
  const Node& node = context.node;
  const auto axis = normalize_axis(node.int_or("axis", 0), node.input(0)->rank());
  if (!axis) return;
  const Dim extent = (*context.shape(0))[*axis];
  const auto count = std::ssize(context.outputs);
  const Ints listed = node.ints_or("split");
  Dims lengths(listed.begin(), listed.end());
  if (node.input(1) && !context.contents(1)) return;
  if (node.input(1)) lengths = *context.contents(1);
  if (lengths.empty() && node.attribute("num_outputs")) {
    lengths.assign(count, ceil_div(extent, count));
    lengths.back() = extent - lengths[0] * (count - 1);
  } else if (lengths.empty()) {
    lengths.assign(count, floor_div(extent, count));
  }
  if (std::ssize(lengths) != count) return;
  context.require_equal(std::ranges::fold_left(lengths, Dim(0), std::plus{}), extent);
  Dim offset = 0;
  for (int64_t i = 0; i < count; ++i) {
    Facts& piece = context.outputs[i];
    piece.shape.emplace(*context.shape(0))[*axis] = lengths[i];
    if (context.contents(0) && offset.is_constant() && offset.lowest() >= 0 &&
        provably_le(offset + lengths[i], extent)) {
      piece.contents = tabulate(*piece.shape, [&](Ints index) {
        index[*axis] += *offset.constant();
        return element_at(node.input(0)->facts, index);
      });
    }
    offset = offset + lengths[i];
  }
}

void reduce(ShapeContext& context) {
  const auto axes = reduced_axes(context.node);
  if (!axes) return;
  Dims& result = context.output().shape.emplace();
  for (int64_t axis = 0; axis < std::ssize(*context.shape(0)); ++axis) {
    const bool reduced = std::ranges::contains(*axes, axis);
    if (!reduced || context.node.int_or("keepdims", 1) != 0) result.push_back(reduced ? 1 : (*context.shape(0))[axis]);
  }
  if (context.node.is("ReduceProd") && context.contents(0) && axes->size() == context.shape(0)->size()) {
    context.output().contents = {product(*context.contents(0))};
  }
}

}  // namespace

std::optional<Span> slice_span(Dim start, Dim end, int64_t step, Dim extent, const SizeRelations& relations) {
  if (step < 0) return backward_span(start, end, step, extent);
  // Counting the whole extent back from the end reaches the start, whether that is 0 or not.
  const auto first = start + extent == 0 ? Dim(0) : forward_bound(start, extent, relations);
  const auto stop = forward_bound(end, extent, relations);
  if (!first || !stop) return std::nullopt;
  const Dim distance = *stop - *first;
  return Span{*first, ceil_div(relations.is_nonnegative(distance) ? distance : max(distance, 0), step), step};
}

void add_indexing_rules(ShapeRules& rules) {
  rules.insert({{"Slice", slice}, {"Gather", gather}, {"Concat", concat}, {"Split", split}});
  for (const char* kind : {"ReduceL1", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"}) {
    rules[kind] = reduce;
  }
}

}  // namespace onnxsmith
