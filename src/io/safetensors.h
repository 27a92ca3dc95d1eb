#pragma once

#include <map>

#include "tensor/tensor.h"

namespace onnxsmith {

/// The tensors of a .safetensors file by name. Their bytes stay in the file.
std::map<std::string, Tensor> read_safetensors(const Path& path);

}  // namespace onnxsmith
