#pragma once

#include "compile/compilation.h"

namespace onnxsmith {

/// What every NPU needs: masks and operators respelled, and tensors brought down to its rank. Returns the rules that
/// may tidy up afterwards without undoing that.
Rules respell_for_npu(Compilation& work, const NpuLimits& limits);

}  // namespace onnxsmith
