#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

struct FolderResult {
  struct Component {
    std::string name;
    OptimizeResult result;
    Job job;
  };

  Path output;
  std::string target;
  /// There was no model before.
  bool is_imported = false;
  /// Work stops at the first that fails.
  std::vector<Component> components;
  size_t copied_files = 0;
  std::vector<std::string> warnings;
  /// Why nothing was written. Empty on success.
  std::string failure;
  double seconds = 0;
};

/// Optimizes every model in a folder and copies the rest. Pins and forced operators may start with a component's name
/// and a colon, and the data is a folder with an entry for each component that has any.
FolderResult optimize_folder(const Goal& goal);

/// Optimizes one model, which a build may have taken out of a diffusers pipeline.
OptimizeResult optimize_file(const Goal& goal);

}  // namespace onnxsmith
