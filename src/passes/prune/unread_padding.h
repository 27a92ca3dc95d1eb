#pragma once

#include "analysis/assumptions.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

inline constexpr const char* zero_padding_rule = "zero-padded-outputs";

/// Finds the outputs [samples, positions, ...] that hold a result for each token of a masked attention, and makes them
/// zero at padded positions, so that nothing reads the layers there.
std::vector<UnreadPadding> zero_padded_outputs(Rewriter& rewriter);

}  // namespace onnxsmith
