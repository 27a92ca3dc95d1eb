#pragma once

#include "io/gguf.h"

namespace onnxsmith {

/// The tensors of a GGUF file as transformers would have saved them for `config`: under its names, and with the changes
/// of llama.cpp's converter undone. A tensor that is not known keeps its name.
std::map<std::string, Tensor> weights_of(const Gguf& gguf, const Json& config);

}  // namespace onnxsmith
