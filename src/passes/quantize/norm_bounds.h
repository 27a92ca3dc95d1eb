#pragma once

#include "passes/quantize/int8_activations.h"

namespace onnxsmith {

/// A norm bounds its result whatever the input, so a static scale needs no data there. It is coarser than a scale for
/// each row, and is used only where that would cost most: ahead of the wide first layer of a feed-forward block. This
/// gives the channels of those values the same bound, and returns their ranges.
ActivationRanges bound_by_norms(Rewriter& rewriter, const std::vector<Int8Layer>& layers);

}  // namespace onnxsmith
