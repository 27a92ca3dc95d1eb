#include "rewrite/emit_layout.h"

#include <algorithm>

#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr int64_t slice_takes_inputs = 10;
constexpr int64_t axes_as_input = 13;
constexpr int64_t reshape_allows_zero = 14;

/// The axes of `to` that are new, if it is `from` with axes of size 1 put in.
std::optional<Ints> inserted_axes(const Dims& from, const Dims& to) {
  Ints axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    if (matched < from.size() && from[matched] == to[axis]) {
      ++matched;
    } else if (to[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == from.size() ? std::optional(axes) : std::nullopt;
}

}  // namespace

std::optional<size_t> inferred_axis(const Node& node) {
  if (!node.is("Reshape") || !node.input(1)->facts.contents) return std::nullopt;
  const Dims& target = *node.input(1)->facts.contents;
  const auto found = std::ranges::find(target, Dim(-1));
  return found == target.end() ? std::nullopt : std::optional<size_t>(found - target.begin());
}

std::optional<Ints> constant_reshape_target(const Dims& from, const Dims& to, std::optional<size_t> inferred_axis) {
  Ints target;
  std::optional<size_t> unknown;
  bool may_be_empty = false;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis].constant().value_or(0) > 0) {
      target.push_back(*to[axis].constant());
    } else if (axis < from.size() && from[axis] == to[axis]) {
      target.push_back(0);
      may_be_empty = may_be_empty || to[axis].lowest() < 1;
    } else if (!unknown) {
      target.push_back(-1);
      unknown = axis;
    } else {
      return std::nullopt;
    }
  }
  // A -1 cannot be worked out beside a size that is 0.
  return unknown && may_be_empty && unknown != inferred_axis ? std::nullopt : std::optional(target);
}

bool needs_computed_target(const Dims& from, const Dims& to) {
  return !inserted_axes(from, to) && !inserted_axes(to, from) && !constant_reshape_target(from, to, std::nullopt);
}

Value* LayoutEmitter::size(Dim dim) {
  if (dim.is_constant()) return rewriter_.ints({*dim.constant()});
  for (const Values& values : {rewriter_.model().graph->inputs(), known_}) {
    for (Value* value : values) {
      if (!value || !value->facts.shape || !std::ranges::contains(*value->facts.shape, dim)) continue;
      const int64_t axis = std::ranges::find(*value->facts.shape, dim) - value->facts.shape->begin();
      return rewriter_.emit("Gather", {rewriter_.emit("Shape", {value}), rewriter_.ints({axis})});
    }
  }
  for (Value* value : size_vectors) {
    const Dims& contents = *value->facts.contents;
    if (const auto found = std::ranges::find(contents, dim); found != contents.end())
      return rewriter_.emit("Gather", {value, rewriter_.ints({found - contents.begin()})});
  }
  const auto operation = dim.last_operation();
  if (!operation) return nullptr;
  const auto& [kind, left, right] = *operation;
  Value* a = size(left);
  Value* b = a ? size(right) : nullptr;
  using enum Dim::Operation::Kind;
  if (b == nullptr) return nullptr;
  if (kind == Sum || kind == Product) return rewriter_.emit(kind == Sum ? "Add" : "Mul", {a, b});
  if (kind == Quotient) return provably_le(0, left) && provably_le(0, right) ? rewriter_.emit("Div", {a, b}) : nullptr;
  if (rewriter_.opset() < 12) return nullptr;  // the rest need integer Min and Max, or Where
  if (kind == Broadcast) return rewriter_.emit("Where", {rewriter_.emit("Equal", {a, size(1)}), b, a});
  return rewriter_.emit(kind == Remainder ? "Mod" : (kind == Minimum ? "Min" : "Max"), {a, b});
}

Value* LayoutEmitter::sizes(const Dims& dims) {
  if (const auto numbers = constants(dims)) return rewriter_.ints(*numbers);
  Values pieces;
  for (auto next = dims.begin(); next != dims.end();) {
    const auto end = std::find_if_not(next, dims.end(), [](Dim dim) { return dim.is_constant(); });
    pieces.push_back(end == next ? size(*next) : sizes(Dims(next, end)));
    next = std::max(end, next + 1);
  }
  if (std::ranges::contains(pieces, nullptr)) return nullptr;
  return pieces.size() == 1 ? pieces[0] : rewriter_.emit("Concat", pieces, {Attribute::of_int("axis", 0)});
}

Value* LayoutEmitter::reshape(Value* value, const Dims& shape) {
  if (value == nullptr || value->facts.shape == shape) return value;
  const Dims from = value->facts.shape.value_or(Dims{});
  const auto numbers = constants(shape);
  if (value->constant() && numbers) return rewriter_.constant(value->constant()->reshaped(*numbers));
  if (const auto axes = value->facts.shape ? inserted_axes(from, shape) : std::nullopt) {
    return emit_with_axes(rewriter_, "Unsqueeze", value, *axes, axes_as_input);
  }
  if (const auto axes = inserted_axes(shape, from); axes && !axes->empty())
    return emit_with_axes(rewriter_, "Squeeze", value, *axes, axes_as_input);
  for (size_t axis = 0; axis < (nothing_is_empty ? shape.size() + 1 : 1); ++axis) {
    const auto target = constant_reshape_target(from, shape, nothing_is_empty ? std::optional(axis) : std::nullopt);
    if (target) return rewriter_.emit("Reshape", {value, rewriter_.ints(*target)});
  }
  known_.push_back(value);
  Value* target = sizes(shape);
  known_.pop_back();
  if (target == nullptr) return nullptr;
  const bool may_be_zero = !nothing_is_empty && rewriter_.opset() >= reshape_allows_zero;
  return rewriter_.emit("Reshape", {value, target},
                        may_be_zero ? Attributes{Attribute::of_int("allowzero", 1)} : Attributes{});
}

Value* LayoutEmitter::transpose(Value* value, const Ints& permutation) {
  if (value == nullptr || std::ranges::is_sorted(permutation)) return value;
  if (value->constant() && can_rearrange(*value->constant()))
    return rewriter_.constant(transposed(*value->constant(), permutation));
  return rewriter_.emit("Transpose", {value}, {Attribute::of_ints("perm", permutation)});
}

Value* LayoutEmitter::expand(Value* value, const Dims& shape) {
  if (value == nullptr || value->facts.shape == shape) return value;
  Dims target = shape;
  for (int64_t back = 1; back <= std::min(value->rank(), std::ssize(shape)); ++back) {
    if (Dim& dim = target[target.size() - back]; dim == (*value->facts.shape)[value->rank() - back]) dim = 1;
  }
  Value* wanted = sizes(target);
  if (wanted == nullptr) return nullptr;
  // Inference cannot see that a size which may be 1 broadcasts to the wanted one, but the caller knows.
  Value* expanded = rewriter_.emit("Expand", {value, wanted});
  for (size_t axis = 0; expanded->rank() == std::ssize(shape) && axis < shape.size(); ++axis) {
    rewriter_.inference().require_equal((*expanded->facts.shape)[axis], shape[axis]);
  }
  expanded->facts.shape = shape;
  return expanded;
}

Value* LayoutEmitter::spell(Value* source, const Spelling& spelling, const Dims& shape) {
  known_.push_back(source);
  Value* result = std::ranges::is_sorted(spelling.permutation)
                      ? source
                      : transpose(reshape(source, spelling.before), spelling.permutation);
  return reshape(result, shape);
}

Value* LayoutEmitter::cut_box(Value* source, const Box& box) {
  if (box.lengths == box.shape) return source;
  const auto cut_from = [&](const Dims& shape, const auto& axis_of) -> Value* {
    Value* whole = reshape(source, shape);
    std::vector<SliceAxis> cuts;
    for (size_t i = 0; whole && i < box.shape.size(); ++i) {
      if (box.lengths[i] == box.shape[i]) continue;
      const auto start = box.starts[i].constant();
      const auto length = box.lengths[i].constant();
      if (!start || !length) return nullptr;
      if (whole->constant() && can_rearrange(*whole->constant())) {
        whole = rewriter_.constant(sliced(*whole->constant(), axis_of(i), *start, *length));
      } else {
        cuts.push_back({axis_of(i), *start, *start + *length, 1});
      }
    }
    return whole && !cuts.empty() ? emit_slice(rewriter_, whole, cuts) : whole;
  };
  // Most often the source's own last axis is the one that is cut, and no Reshape is needed.
  const Dims& own = *source->facts.shape;
  const bool cuts_last_axis = box.shape.size() <= 2 && !own.empty() && own.back() == box.shape.back() &&
                              (box.shape.size() == 1 || box.lengths[0] == box.shape[0]);
  if (cuts_last_axis) return cut_from(own, [&](size_t) { return std::ssize(own) - 1; });
  return cut_from(box.shape, [](size_t i) { return static_cast<int64_t>(i); });
}

Value* LayoutEmitter::permute(Value* source, const View& view, const Dims& shape) {
  const Dims& own = *source->facts.shape;
  const auto shortest = shortest_spelling(view, product(own));
  if (!shortest) return nullptr;
  // Starting from the source's own axes saves a Reshape, and often the arithmetic for its target.
  return spell(source, spelling_from(view, own).value_or(*shortest), shape);
}

Value* LayoutEmitter::view(Value* source, const View& view, const Dims& shape) {
  const auto box = source && source->facts.shape ? box_of(view, product(*source->facts.shape)) : std::nullopt;
  if (!box) return nullptr;
  known_.push_back(source);
  Value* cut = cut_box(source, *box);
  if (!cut || !cut->facts.shape) return nullptr;
  Dims stored;
  Dims repeated;
  View once;
  for (const Steps& axis : box->view.axes) {
    for (const Step& step : axis.empty() ? Steps{{1, 0}} : axis) {
      repeated.push_back(step.extent);
      stored.push_back(step.stride == 0 ? 1 : step.extent);
      once.axes.push_back(step.stride == 0 ? Steps{} : Steps{step});
    }
  }
  if (stored == repeated) return permute(cut, box->view, shape);
  return reshape(expand(permute(cut, once, stored), repeated), shape);
}

Value* emit_slice(Rewriter& rewriter, Value* source, const std::vector<SliceAxis>& cuts) {
  Ints starts;
  Ints ends;
  Ints axes;
  Ints steps;
  for (const auto& [axis, start, end, step] : cuts) {
    if (!start.is_constant() || !end.is_constant() || (step != 1 && rewriter.opset() < slice_takes_inputs))
      return nullptr;
    starts.push_back(*start.constant());
    ends.push_back(*end.constant());
    axes.push_back(axis);
    steps.push_back(step);
  }
  if (rewriter.opset() >= slice_takes_inputs) {
    return rewriter.emit(
        "Slice", {source, rewriter.ints(starts), rewriter.ints(ends), rewriter.ints(axes), rewriter.ints(steps)});
  }
  return rewriter.emit(
      "Slice", {source},
      {Attribute::of_ints("starts", starts), Attribute::of_ints("ends", ends), Attribute::of_ints("axes", axes)});
}

bool measure_elsewhere(Node& measurer, const Values& known, Rewriter& rewriter) {
  const Facts& facts = measurer.output()->facts;
  if (!facts.contents) return false;
  rewriter.move_to(measurer);
  LayoutEmitter emitter(rewriter, known);
  Value* sizes = emitter.reshape(emitter.sizes(*facts.contents), *facts.shape);
  return sizes && rewriter.replace(measurer.output(), sizes);
}

}  // namespace onnxsmith
