#pragma once

#include "analysis/statistics.h"
#include "passes/surgery/pins.h"

namespace onnxsmith {

struct Inspection {
  struct Terminal {
    std::string name;
    DeclaredType type;
    bool has_default = false;
  };

  Path path;
  /// Of the model file and its data files.
  uint64_t file_bytes = 0;
  std::vector<Path> data_files;
  int64_t ir_version = 0;
  Opsets opsets;
  int64_t functions = 0;
  std::vector<Terminal> inputs;
  std::vector<Terminal> outputs;
  Statistics statistics;
  Flops flops;
};

/// Reads no weights.
Inspection inspect(const Path& path, const Pins& pins);

}  // namespace onnxsmith
