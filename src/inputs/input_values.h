#pragma once

#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

/// A synthetic tensor for one input. `sizes` are those of the whole set.
Tensor make_values(const InputSpec& input, const Ints& dims, const SizeValues& sizes, const SyntheticChoice& choice,
                   Padding padding);

}  // namespace onnxsmith
