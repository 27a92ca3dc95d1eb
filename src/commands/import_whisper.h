#pragma once

#include "commands/optimize_folder.h"
#include "importers/settings.h"

namespace onnxsmith {

/// Turns a checkpoint of Whisper into a folder that onnxruntime-genai transcribes with.
FolderResult import_whisper(const Goal& goal, Settings& config);

}  // namespace onnxsmith
