#pragma once

#include "base/file.h"
#include "tensor/tensor.h"

namespace onnxsmith {

/// Rows of token ids that spell plain English, by the whole words in a tokenizer.json. On random tokens a language
/// model amplifies rounding far more than in use. Empty if there is no such file, or it lacks most of the words.
std::optional<Tensor> sample_text(const Path& tokenizer, int64_t rows, int64_t count, int64_t vocabulary);

}  // namespace onnxsmith
