#pragma once

#include "importers/decoder_config.h"

namespace onnxsmith {

/// The text_config of a model that also sees pictures, where only that part is imported.
std::optional<Settings> wrapped_text_config(Settings& config);

/// By model_type, as transformers chooses, and by the class only where there is none.
Family family_of(Settings& config);

/// Refuses an unknown architecture, a quantized checkpoint, and the keys that are known to change the mathematics in
/// ways that we do not implement.
DecoderConfig read_decoder_config(Settings& config);

/// To ask last: the keys that may matter and that nothing has read. Refuses them if the model has code of its own,
/// or is from a newer transformers.
std::vector<std::string> unknown_keys(Settings& config);

}  // namespace onnxsmith
