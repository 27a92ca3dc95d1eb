#pragma once

#include "tensor/tensor.h"

namespace onnxsmith {

// Synthetic inputs for checking an imported model. They are the same on every run.

/// Floats with mean 0 and deviation 1, computed when they are read.
Tensor noise(const Ints& dims, uint64_t seed);

/// int64 [rows, count]. They start with a low id and end with the last, where special tokens give large activations.
Tensor synthetic_tokens(int64_t rows, int64_t count, int64_t vocabulary);

}  // namespace onnxsmith
