#pragma once

#include "publish/destination.h"

namespace onnxsmith {

class ExportServer;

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
/// The same, in a Python that serves several exports.
ExportResult export_through(ExportServer& server, const Request& request);

}  // namespace onnxsmith
