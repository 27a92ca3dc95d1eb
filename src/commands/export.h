#pragma once

#include "publish/destination.h"

namespace onnxsmith {

struct ExportOptions {
  /// A folder, or a name on the Hugging Face hub.
  std::string source;
  Path output;
  bool overwrite = false;
  std::vector<std::string> only;
  Path lora;
  std::optional<double> lora_scale;
  std::optional<int64_t> clip_skip;
  std::string task;
  bool trusts_remote_code = false;
  Progress progress = no_progress;
};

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
ExportResult export_model(const ExportOptions& options);

}  // namespace onnxsmith
