#pragma once

#include "execute/calibration_run.h"
#include "passes/quantize/quantize.h"

namespace onnxsmith {

struct CalibratedLayer {
  QuantizedMatrix stored;
  /// The squared error in its output on the samples, relative to that output.
  double error = 0;
};

/// Runs the model on all samples a few layers at a time, and quantizes each layer as soon as its inputs are known. The
/// results wait in a temporary file. Empty for a layer that never ran, or that is also looked up in.
std::vector<std::optional<CalibratedLayer>> calibrate_layers(const CalibrationRun& run,
                                                             const std::vector<Layer>& layers);

}  // namespace onnxsmith
