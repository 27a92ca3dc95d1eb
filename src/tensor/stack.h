#pragma once

#include "tensor/tensor.h"

namespace onnxsmith {

/// Tensors of one size, one after the other. The writer streams each in its own way, so unlike `concatenated` this may
/// be over a quantizer's results.
Tensor stacked_parts(std::vector<Tensor> parts, Ints dims);

/// What such a tensor is made of; for any other, just that.
std::vector<Tensor> parts_of_stack(const Tensor& tensor);

}  // namespace onnxsmith
