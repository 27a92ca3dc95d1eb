#include "rewrite/builder.h"

namespace onnxsmith {

Value* Builder::zeros(ElementType type, Value* shape) const {
  return (*this)("Expand", {rewriter_.scalar(type, 0), shape});
}

Value* Builder::differs(Value* x, int64_t number) const {
  if (number == 0) return cast(x, ElementType::Bool);
  x = cast(x, is_float(x->type()) ? ElementType::Float : ElementType::Int64);
  return (*this)("Not", {(*this)("Equal", {x, this->number(x, static_cast<double>(number))})});
}

Value* Builder::vector(const Values& scalars) const {
  Values parts;
  for (Value* scalar : scalars) parts.push_back(reshape(scalar, {1}));
  return concat(parts, 0);
}

Value* Builder::transpose(Value* x, const Ints& order) const {
  return (*this)("Transpose", {x}, {Attribute::of_ints("perm", order)});
}

Value* Builder::unsqueeze(Value* x, const Ints& axes) const {
  constexpr int64_t axes_as_input = 13;
  return emit_with_axes(rewriter_, "Unsqueeze", x, axes, axes_as_input);
}

Value* Builder::concat(Values parts, int64_t axis) const {
  return parts.size() == 1 ? parts[0] : (*this)("Concat", std::move(parts), {Attribute::of_int("axis", axis)});
}

Value* Builder::pick(Value* x, int64_t axis, int64_t index) const {
  return (*this)("Gather", {x, integer(index)}, {Attribute::of_int("axis", axis)});
}

Value* Builder::slice(Value* x, int64_t axis, int64_t start, int64_t end, int64_t step) const {
  return (*this)("Slice", {x, ints({start}), ints({end}), ints({axis}), ints({step})});
}

Value* Builder::slice(Value* x, int64_t axis, Value* start, Value* end) const {
  return (*this)("Slice", {x, vector({start}), vector({end}), ints({axis})});
}

}  // namespace onnxsmith
