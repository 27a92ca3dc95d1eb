#pragma once

#include "rewrite/match.h"

namespace onnxsmith {

/// The static sizes of the axes from the negative `axis` on, for a type that the private norms take.
std::optional<Ints> normalized_sizes(const Value* x, int64_t axis);
/// `value` in the shape that the private norms need of a gain or a bias; null if it varies along other axes.
Value* emit_norm_parameter(Rewriter& rewriter, Value* value, const Value* x, int64_t axis);
Value* emit_norm(Rewriter& rewriter, std::string kind, Values inputs, int64_t axis, float epsilon);

}  // namespace onnxsmith
