#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

/// For kernels that do not count negative indices from the end of an axis of `extent`, as Gather does. Indices that are
/// out of range stay so. Null in an opset that cannot say this.
Value* emit_nonnegative_indices(Rewriter& rewriter, Value* indices, Dim extent);

}  // namespace onnxsmith
