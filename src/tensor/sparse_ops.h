#pragma once

#include "tensor/tensor.h"

namespace onnxsmith {

/// A tensor of zeros but for `values`. `indices` has a place in the flat tensor or a row of coordinates for each.
/// Refuses ones that do not fit.
Tensor densified(const Tensor& values, const Tensor& indices, const Ints& dims);

/// The values and their flat places, for a tensor from `densified` that has at most been reshaped or narrowed since.
std::optional<std::pair<Tensor, Tensor>> sparse_form(const Tensor& tensor);

}  // namespace onnxsmith
