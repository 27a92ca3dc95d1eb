#pragma once

#include "io/picture.h"
#include "passes/surgery/pins.h"
#include "verify/layer_comparison.h"
#include "verify/verifier.h"

namespace onnxsmith {

struct CompareOptions {
  /// Each is a model, a parts.json or a folder with one.
  Path reference;
  Path candidate;
  Pins pins;
  Path data;
  Path runtime;
  /// By default it follows the models' precision.
  std::optional<double> tolerance;
  MemoryLimit memory;
  Progress progress = no_progress;
  /// Compare the tensors inside too.
  bool by_layer = false;
  Normalization pixels;
};

struct Comparison {
  Verification verification;
  std::optional<LayerComparison> layers;
  /// What either model assumes of its inputs. Synthetic ones obey it.
  std::vector<std::string> assumptions;
  /// Where given inputs do not.
  std::vector<std::string> violations;
};

/// Refuses models that cannot be run or that take different inputs, so the verdict is never Unchecked.
Comparison compare(const CompareOptions& options);

}  // namespace onnxsmith
