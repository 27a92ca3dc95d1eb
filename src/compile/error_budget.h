#pragma once

#include "compile/stages.h"

namespace onnxsmith {

/// For an attempt that failed its check: ranks layers by their measured effect on the outputs, raises the worst, and
/// resumes at the pass that changes, a few times over. Returns the first result that passes, or else that of `first`
/// with the ranking.
OptimizeResult meet_error_budget(const Compilation& first, Checkpoints& checkpoints);

}  // namespace onnxsmith
