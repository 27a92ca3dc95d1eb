#pragma once

#include <vector>

#include "base/file.h"

namespace onnxsmith {

/// What is in a folder of models. Paths are relative to it.
struct ModelFolder {
  struct Component {
    /// "unet" for the only model in unet/, and else the model's path without its extension.
    std::string name;
    Path file;
    bool has_data_files = false;
    std::vector<std::string> input_names;
    std::vector<std::string> size_names;
  };

  Path root;
  std::vector<Component> components;
  /// All that is neither a model nor a model's weights.
  std::vector<Path> other_files;
  /// Folders without any file.
  std::vector<Path> empty_folders;
  /// The real paths of all that it holds, links followed.
  std::vector<Path> sources;
  std::vector<std::string> warnings;

  std::vector<std::string> names() const;
  const Component* find(std::string_view name) const;
};

/// Reads every model's graph, so that a damaged or missing one shows before any work.
ModelFolder scan_model_folder(const Path& root);

}  // namespace onnxsmith
