#pragma once

// transformers keeps chat templates by name, in several places. onnxruntime-genai takes a single one.

#include <string>
#include <vector>

#include "base/file.h"

namespace onnxsmith {

/// One template that does what transformers does with those of a tokenizer_config.json and a chat_template.jinja,
/// either of which may be absent. Empty if there is none.
std::string read_chat_template(const Path& config_file, const Path& template_file, std::vector<std::string>& warnings);

/// Makes the tokenizer's files in a folder hold this template and no other.
void settle_chat_template(const std::string& chat_template, const Path& folder);

}  // namespace onnxsmith
