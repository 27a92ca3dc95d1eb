#pragma once

// The flags of onnxruntime-genai's builder that take a JSON object, or a file with one.

#include "io/json_file.h"
#include "request/request.h"

namespace onnxsmith {

/// Turns --target_options into the --extra_options and the precision that say the same, and refuses draft models.
void flatten_builder_json(Request& request);

/// --runtime_config, with --search in it. Refuses what onnxruntime-genai would not load.
Json runtime_config_of(const Request& request);

}  // namespace onnxsmith
