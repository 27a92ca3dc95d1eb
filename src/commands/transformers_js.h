#pragma once

// The names and settings by which transformers.js finds the models of a folder.

#include "commands/optimize_folder.h"

namespace onnxsmith {

/// Such as onnx/model_q4f16.onnx, for a model at the top of a folder or in its onnx/. Refuses one elsewhere.
Path transformers_js_path(const Path& file, const Precision& precision);
/// What its data file must be called.
std::string transformers_js_data_name(const Path& file, const Precision& precision);

/// Moves the staged models to those places, and writes a config.json from `config` that lets them load by default.
void arrange_for_transformers_js(FolderResult& result, const Path& staged, const Path& config,
                                 const Precision& precision);

}  // namespace onnxsmith
