#pragma once

#include "io/gguf.h"

namespace onnxsmith {

/// Contents by file name.
using TextFiles = std::map<std::string, std::string>;

/// What a GGUF file says about text, as transformers would save it: generation_config.json and, unless a warning says
/// that the kind of vocabulary is not known, tokenizer.json and tokenizer_config.json.
TextFiles text_files_of(const Gguf& gguf, int64_t context, std::vector<std::string>& warnings);

}  // namespace onnxsmith
