#pragma once

#include "compile/compilation.h"

namespace onnxsmith {

/// By the place in the plan of the pass that each stands in front of.
using Checkpoints = std::map<size_t, Compilation>;

/// Runs the plan from one of its passes on, checks the result, and gives it its name if it passes. Leaves a checkpoint
/// in front of each later pass that another attempt may want to change.
void run_stages(Compilation& work, size_t first_pass, Checkpoints& checkpoints);

/// Writes a finished model beside its destination, checks it, and gives it its name if it passes. Sets the result's
/// verification and `is_written`.
void check_and_publish(Compilation& work);

}  // namespace onnxsmith
