#pragma once

#include "base/progress.h"

namespace onnxsmith {

/// Draws on standard error once work has lasted half a second, if that is a terminal. The bar is wiped when
/// the last copy of the returned function is destroyed. Anything else gets plain lines, from five seconds on.
Progress terminal_progress();

}  // namespace onnxsmith
