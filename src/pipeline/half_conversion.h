#pragma once

#include "passes/precision/precision.h"

namespace onnxsmith {

/// Runs the model as it is now. Unset when nothing is to be measured.
using Calibrator = std::function<Ranges()>;

struct HalfConversion {
  HalfReport report;
  bool is_measured = false;
  /// Why not, although it was tried.
  std::string failure;
};

/// Measures, cools down what can be cooled, and converts the rest of a lowered model to fp16.
HalfConversion convert_to_half(Rewriter& rewriter, const Target& target, const HalfOptions& options,
                               const Calibrator& calibrate);

/// For a model that came in fp16, whose norms may have been fused beyond what their values allow.
void unfuse_hot_half_norms(Rewriter& rewriter, const Calibrator& calibrate);

}  // namespace onnxsmith
