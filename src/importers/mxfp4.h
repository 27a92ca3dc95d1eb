#pragma once

#include <map>

#include "tensor/tensor.h"

namespace onnxsmith {

/// gpt-oss is published with NAME_blocks and NAME_scales for each stack of experts. Puts NAME in their place, as
/// transformers dequantizes it.
void decode_mxfp4_experts(std::map<std::string, Tensor>& tensors);

}  // namespace onnxsmith
