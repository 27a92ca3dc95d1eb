#pragma once

#include "rewrite/driver.h"

namespace onnxsmith {

/// A tensor that broadcasts to `value`, with size 1 along `axis`, which counts from the end. Null unless the value
/// is provably the same all along that axis.
Value* without_repeats(Rewriter& rewriter, Value* value, int64_t axis);

/// Adds leading axes of size 1.
Value* with_rank(Rewriter& rewriter, Value* value, int64_t rank);

/// Computes an attention mask that is the same for all queries or heads just once for them.
Rule narrow_mask_rule();

}  // namespace onnxsmith
