#pragma once

#include "rewrite/match.h"

namespace onnxsmith {

/// Short spellings for long stretches of standard operators, from opset 11 on. Sizes are computed at run time, so
/// nothing needs to be known of the operands; simplification folds what is.
class Builder {
 public:
  static constexpr int64_t oldest_opset = 11;

  explicit Builder(Rewriter& rewriter) : rewriter_(rewriter) {}

  Value* operator()(std::string kind, Values inputs, Attributes attributes = {}) const {
    return rewriter_.emit(std::move(kind), std::move(inputs), std::move(attributes));
  }
  Value* ints(const Ints& values) const { return rewriter_.ints(values); }
  Value* integer(int64_t value) const { return rewriter_.scalar(ElementType::Int64, static_cast<double>(value)); }
  /// A scalar of the same type as `like`.
  Value* number(const Value* like, double value) const { return rewriter_.scalar(like->type(), value); }
  Value* zeros(ElementType type, Value* shape) const;
  Value* cast(Value* x, ElementType type) const { return emit_cast(rewriter_, x, type); }

  /// Booleans, for an x of any type.
  Value* differs(Value* x, int64_t number) const;

  /// An int64 scalar.
  Value* size(Value* x, int64_t axis) const { return pick((*this)("Shape", {x}), 0, axis); }
  /// A vector of int64 scalars.
  Value* vector(const Values& scalars) const;
  /// 0, 1, ... up to an int64 scalar.
  Value* range(Value* count) const { return (*this)("Range", {integer(0), count, integer(1)}); }

  Value* reshape(Value* x, const Ints& target) const { return (*this)("Reshape", {x, ints(target)}); }
  Value* transpose(Value* x, const Ints& order) const;
  Value* unsqueeze(Value* x, const Ints& axes) const;
  Value* concat(Values parts, int64_t axis) const;
  /// One index of an axis, which is dropped.
  Value* pick(Value* x, int64_t axis, int64_t index) const;
  Value* slice(Value* x, int64_t axis, int64_t start, int64_t end, int64_t step = 1) const;
  /// Between int64 scalars.
  Value* slice(Value* x, int64_t axis, Value* start, Value* end) const;
  /// x + addend, or x when the addend is null.
  Value* plus(Value* x, Value* addend) const { return addend ? (*this)("Add", {x, addend}) : x; }

 private:
  Rewriter& rewriter_;
};

}  // namespace onnxsmith
