#pragma once

// Questions that many rules ask, and nodes whose spelling depends on the opset.

#include "ops/operands.h"
#include "rewrite/driver.h"

namespace onnxsmith {

/// Whether the shapes are provably the same.
bool same_shape(const Value* a, const Value* b);
/// The operand of a binary node that is not `known`.
Value* other_operand(const Node& node, const Value* known);
/// The producer, if it is of this kind and `value` has just one reader.
Node* sole_producer(const Value* value, std::string_view kind);
/// The one reader of `value`, if it is of this kind.
Node* sole_reader(const Value* value, std::string_view kind);
/// The number that every element equals, for constants, ConstantOfShape and Expands of those.
std::optional<double> uniform_value(const Value* value);
/// Whether `value` only adds leading axes of size 1 to `sizes`.
bool has_trailing_shape(const Value* value, const Ints& sizes);

/// Emits Squeeze, Unsqueeze or a Reduce operator, with `axes` as an input from opset `input_since` on.
Value* emit_with_axes(Rewriter& rewriter, std::string kind, Value* input, const Ints& axes, int64_t input_since);
Value* emit_cast(Rewriter& rewriter, Value* input, ElementType type);
/// `value` with a static shape that holds as many elements; folded when it is a constant.
Value* emit_reshape(Rewriter& rewriter, Value* value, const Ints& sizes);

}  // namespace onnxsmith
