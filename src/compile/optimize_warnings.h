#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

/// Adds a warning for each thing that was asked for and had no effect, or less than it should.
void warn_of_unmet_wishes(const OptimizeOptions& options, OptimizeResult& result);

}  // namespace onnxsmith
