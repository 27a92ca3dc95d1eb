#pragma once

#include "io/gguf.h"

namespace onnxsmith {

/// The config.json that transformers would have for the model in a GGUF file. Refuses another architecture than ours,
/// and any key of the architecture that is not understood, since that may change what the model computes.
Json config_of(const Gguf& gguf);

}  // namespace onnxsmith
