#pragma once

#include "commands/optimize_folder.h"

namespace onnxsmith {

/// For the builder of text models, a float type means float weights. That of Phi-3.5-vision always quantizes.
Request with_builders_weights(Request request);

/// Turns a Hugging Face checkpoint into a folder that onnxruntime-genai loads.
FolderResult import_checkpoint(const Goal& goal);

/// Refuses an output that may not be written, such as one that holds any of `sources`.
std::unique_ptr<StagedFolder> stage_package(const Goal& goal, std::vector<Path> sources);

}  // namespace onnxsmith
