#pragma once

#include "request/job.h"
#include "verify/layer_comparison.h"
#include "verify/verifier.h"

namespace onnxsmith {

struct Comparison {
  Verification verification;
  std::optional<LayerComparison> layers;
  /// What either model assumes of its inputs. Synthetic ones obey it.
  std::vector<std::string> assumptions;
  /// Where given inputs do not.
  std::vector<std::string> violations;
};

/// The job's input is the reference. Each is a model, a parts.json or a folder with one.
/// Refuses models that cannot be run or that take different inputs, so the verdict is never Unchecked.
Comparison compare(const Job& job, const Path& other_path, bool by_layer);

}  // namespace onnxsmith
