#pragma once

#include "verify/check.h"

namespace onnxsmith {

/// Judges the loss of a quantized candidate as it ships. `with_floats` are its runs with the float weights put back.
void judge_quantization(Check& check, const Runs& with_floats);

}  // namespace onnxsmith
