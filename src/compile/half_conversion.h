#pragma once

#include "passes/precision/precision.h"

namespace onnxsmith {

/// Runs the model as it is now. Unset when nothing is to be measured.
using RangeMeter = std::function<Ranges()>;

struct Fp16Conversion {
  Fp16Report report;
  bool is_measured = false;
  /// Why not, although it was tried.
  Diagnostic failure;
};

/// Measures, cools down what can be cooled, and converts the rest of a lowered model to fp16.
Fp16Conversion convert_to_fp16(Rewriter& rewriter, const Target& target, const Fp16Options& options,
                               const RangeMeter& calibrate);

/// For a model that came in fp16, whose norms may have been fused beyond what their values allow.
void unfuse_hot_half_norms(Rewriter& rewriter, const RangeMeter& calibrate);

}  // namespace onnxsmith
