#pragma once

#include "publish/destination.h"

namespace onnxsmith {

struct ExportResult {
  struct Exported {
    std::string component;
    /// Within the output.
    Path file;
    /// Against PyTorch, as the check of `optimize` counts it.
    double relative_error = 0;
    int64_t samples = 0;
  };

  Path output;
  std::vector<Exported> models;
  double tolerance = 0;
  std::vector<std::string> warnings;
  double seconds = 0;
};

/// Has the Python package export from PyTorch. Throws a CheckFailure when a model differs from it.
ExportResult export_model(const Request& request);

}  // namespace onnxsmith
