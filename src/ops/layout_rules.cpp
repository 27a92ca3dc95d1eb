#include <algorithm>

#include "algebra/size_names.h"
#include "base/text.h"
#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

/// For operators that keep the elements in their order.
void set_view(ShapeContext& context, Dims shape) {
  context.output().shape = std::move(shape);
  context.output().contents = context.node.input(0)->facts.contents;
}

void shape(ShapeContext& context) {
  context.output().type = ElementType::Int64;
  const Dims* input = context.shape(0);
  if (!input) return;
  const auto rank = std::ssize(*input);
  const auto bound = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank); };
  const int64_t start = bound(context.node.int_or("start", 0));
  const int64_t end = std::max(start, bound(context.node.int_or("end", rank)));
  context.output().shape = {end - start};
  context.output().contents.emplace(input->begin() + start, input->begin() + end);
}

void size(ShapeContext& context) {
  context.output() = {ElementType::Int64, Dims{}};
  if (context.shape(0)) context.output().contents = {product(*context.shape(0))};
}

/// A computed size that turns out 0 would copy the input's extent instead. That is ignored when the input
/// depends on the same sizes, and so is empty too, because an exporter means such a size literally.
bool means_itself(Dim size, const Dims* input, size_t axis) {
  if (size.lowest() >= 1 || !input || axis >= input->size() || (*input)[axis] == size) return true;
  const Dim count = product(*input);
  const Dims own = count.symbols();
  return !count.depends_only_on_inputs() || std::ranges::all_of(size.symbols(), [&](Dim symbol) {
    return std::ranges::any_of(own, [&](Dim other) { return other == symbol || are_namesakes(other, symbol); });
  });
}

void reshape(ShapeContext& context) {
  const Dims* input = context.shape(0);
  if (!context.contents(1)) return;
  const bool zero_copies = context.node.int_or("allowzero", 0) == 0;
  Dims result = *context.contents(1);
  std::optional<size_t> inferred;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    Dim& dim = result[axis];
    if (input && input->empty() && !dim.is_constant()) {
      dim = 1;  // nothing else holds one element
    } else if (dim == -1 && !inferred) {
      inferred = axis;
      dim = 1;
    } else if (dim == 0 && zero_copies) {
      dim = input && axis < input->size() ? (*input)[axis] : Dim::unknown_size();
    } else if (!context.relations.is_nonnegative(dim) || (zero_copies && !means_itself(dim, input, axis))) {
      dim = Dim::unknown_size();
    }
  }
  if (inferred) {
    const Dim others = product(result);
    result[*inferred] = input && others != 0 ? floor_div(product(*input), others) : Dim::unknown_size();
  }
  if (input && !context.relations.require_same_count(product(*input), product(result))) {
    context.contradiction = text("cannot reshape {} to {}", to_string(*input), to_string(*context.contents(1)));
  }
  set_view(context, std::move(result));
}

void flatten(ShapeContext& context) {
  const Dims* input = context.shape(0);
  if (!input) {
    context.output().shape = {Dim::unknown_size(), Dim::unknown_size()};
    return;
  }
  int64_t axis = context.node.int_or("axis", 1);
  axis += axis < 0 ? std::ssize(*input) : 0;
  if (axis < 0 || axis > std::ssize(*input)) return;
  set_view(context, {product(std::span(*input).first(axis)), product(std::span(*input).subspan(axis))});
}

void squeeze(ShapeContext& context) {
  const Dims* input = context.shape(0);
  const auto axes = normalize_axes(ints_operand(context.node, "axes", 1), context.node.input(0)->rank());
  if (!axes) return;
  Dims result;
  for (int64_t axis = 0; axis < std::ssize(*input); ++axis) {
    const Dim dim = (*input)[axis];
    const auto dropped = axes->empty() ? is_equal(dim, 1) : std::ranges::contains(*axes, axis);
    if (!dropped) return;
    if (*dropped) context.require_equal(dim, 1);
    if (!*dropped) result.push_back(dim);
  }
  set_view(context, std::move(result));
}

void unsqueeze(ShapeContext& context) {
  auto axes = ints_operand(context.node, "axes", 1);
  if (!axes || !context.shape(0)) return;
  Dims result = *context.shape(0);
  axes = normalize_axes(axes, std::ssize(result) + std::ssize(*axes));
  if (!axes) return;
  std::ranges::sort(*axes);
  for (const int64_t axis : *axes) result.insert(result.begin() + axis, 1);
  set_view(context, std::move(result));
}

void transpose(ShapeContext& context) {
  const auto permutation = transpose_permutation(context.node);
  if (!permutation || !context.shape(0)) return;
  Dims& result = context.output().shape.emplace();
  for (const int64_t axis : *permutation) result.push_back((*context.shape(0))[axis]);
  if (!context.contents(0)) return;
  context.output().contents = tabulate(result, [&](const Ints& index) {
    Ints source(index.size());
    for (size_t axis = 0; axis < index.size(); ++axis) source[(*permutation)[axis]] = index[axis];
    return element_at(context.node.input(0)->facts, source);
  });
}

void expand(ShapeContext& context) {
  if (!context.shape(0) || !context.contents(1)) return;
  context.output().shape = context.broadcast_shapes(*context.shape(0), *context.contents(1));
  if (!context.contents(0) || !context.contradiction.empty()) return;
  context.output().contents = tabulate(
      *context.output().shape, [&](const Ints& index) { return element_at(context.node.input(0)->facts, index); });
}

void tile(ShapeContext& context) {
  if (!context.shape(0) || !context.contents(1) || context.shape(0)->size() != context.contents(1)->size()) return;
  std::ranges::transform(*context.shape(0), *context.contents(1), std::back_inserter(context.output().shape.emplace()),
                         std::multiplies{});
}

void pad(ShapeContext& context) {
  const auto amounts = pad_amounts(context.node);
  if (!amounts) return;
  Dims& result = context.output().shape.emplace(*context.shape(0));
  for (size_t axis = 0; axis < result.size(); ++axis) {
    result[axis] = result[axis] + (*amounts)[axis] + (*amounts)[axis + result.size()];
  }
}

void constant_of_shape(ShapeContext& context) {
  const Attribute* value = context.node.attribute("value");
  const Facts fill = value ? facts_of(value->tensors[0].tensor) : Facts{ElementType::Float};
  context.output().type = fill.type;
  if (!context.contents(0)) return;
  context.output().shape = *context.contents(0);
  if (!fill.contents || fill.contents->size() != 1) return;
  context.output().contents = tabulate(*context.contents(0), [&](const Ints&) { return fill.contents->front(); });
}

void range(ShapeContext& context) {
  for (size_t i = 0; i < 3; ++i) {
    if (!context.contents(i) || context.contents(i)->size() != 1) return;
  }
  const Dim start = context.contents(0)->front();
  const Dim limit = context.contents(1)->front();
  const int64_t step = context.contents(2)->front().constant().value_or(0);
  if (step == 0) return;
  const Dim length = step > 0 ? ceil_div(limit - start, step) : ceil_div(start - limit, 0 - Dim(step));
  context.output().shape = {context.relations.is_nonnegative(length) ? length : max(length, 0)};
  context.output().contents =
      tabulate(*context.output().shape, [&](const Ints& index) { return start + Dim(step) * index[0]; });
}

}  // namespace

void add_layout_rules(ShapeRules& rules) {
  rules.insert({{"Shape", shape},
                {"Size", size},
                {"Reshape", reshape},
                {"Flatten", flatten},
                {"Squeeze", squeeze},
                {"Unsqueeze", unsqueeze},
                {"Transpose", transpose},
                {"Expand", expand},
                {"Tile", tile},
                {"Pad", pad},
                {"ConstantOfShape", constant_of_shape},
                {"Range", range}});
}

}  // namespace onnxsmith
