#pragma once

#include "measure/verifier.h"
#include "passes/surgery/pins.h"

namespace onnxsmith {

struct CompareOptions {
  Path reference;
  Path candidate;
  Pins pins;
  Path data;
  Path runtime;
  /// By default it follows the models' precision.
  std::optional<double> tolerance;
  MemoryLimit memory;
  Progress progress = no_progress;
};

/// Refuses models that cannot be run or that take different inputs, so the verdict is never Unchecked.
Verification compare(const CompareOptions& options);

}  // namespace onnxsmith
