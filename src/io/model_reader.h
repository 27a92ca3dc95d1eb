#pragma once

#include "ir/model.h"

namespace onnxsmith {

struct ModelFile {
  Model model;
  bool is_text = false;
  /// The external data files that its tensors are in.
  std::vector<Path> data_files;
};

/// Reads a binary or text model, but not its weights. Every refusal names the file and the cause.
ModelFile read_model(const Path& path);

/// The external data files that a model names, whether or not they exist.
std::vector<std::string> read_data_locations(const Path& path);

/// Whether the file's extension asks for ONNX's text syntax.
bool names_text_model(const Path& path);

}  // namespace onnxsmith
