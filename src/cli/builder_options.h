#pragma once

#include "cli/command.h"

namespace onnxsmith::cli {

/// Sets our own flags from the KEY=VALUE options of onnxruntime-genai's builder. Refuses one that has no counterpart.
void apply_builder_options(const std::vector<std::string>& typed, const std::vector<Argument>& arguments);

}  // namespace onnxsmith::cli
