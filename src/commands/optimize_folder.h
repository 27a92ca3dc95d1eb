#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

struct FolderResult {
  struct Component {
    std::string name;
    OptimizeResult result;
    /// Its share of the options.
    Pins pins;
    Path data;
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

/// Optimizes every model in the folder `options.input` and copies the rest. Pins and forced operators may start with a
/// component's name and a colon, and `options.data` is a folder with an entry for each component that has data.
FolderResult optimize_folder(const OptimizeOptions& options);

}  // namespace onnxsmith
