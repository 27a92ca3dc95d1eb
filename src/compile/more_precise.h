#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

/// The options for another attempt at a lossy result that failed its check, with more of the model kept precise.
/// Empty when nothing is left to try.
std::optional<OptimizeOptions> more_precise(const OptimizeOptions& options, const OptimizeResult& failed);

}  // namespace onnxsmith
