#pragma once

#include "rewrite/rewriter.h"
#include "verify/quantization_audit.h"

namespace onnxsmith {

/// A layer's result without rounding, and with its weights, inputs and result rounded as they ship.
struct LayerProbe {
  std::string layer;
  std::string matrix;
  const Value* exact;
  const Value* rounded;
};

/// Lets a model compute its int8 tensors in floats, as the levels that they would have if nothing were rounded. It goes
/// by what the operators mean, with the scales and zero points of the file, so the result equals the original only if
/// those are right. No edit may follow, since the probes are dead nodes.
std::vector<LayerProbe> remove_rounding(Rewriter& rewriter, const FloatSources& sources);

/// A layer whose stored levels could saturate an x86 kernel, or nothing.
std::string saturating_layer(const Model& model, const FloatSources& sources);

}  // namespace onnxsmith
