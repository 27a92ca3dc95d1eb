#pragma once

#include "execute/calibrated_weights.h"
#include "verify/quantization_audit.h"

namespace onnxsmith {

using LayerCalibrator = std::function<std::vector<std::optional<CalibratedLayer>>(const std::vector<Layer>&)>;

/// What quantizing did.
struct Quantization {
  QuantizeOptions options;
  /// Counts of matrices.
  std::map<int, int64_t> by_bits;
  /// Those that `Calibrated` had no inputs for, and searched instead.
  int64_t uncalibrated = 0;
  /// With scales and zero points.
  double bits_per_weight = 0;
  std::vector<Layers::Skipped> skipped;
  /// For each quantized matrix, the next step up.
  std::map<std::string, QuantizeOptions::Raised> next_steps;
};

/// The constant that holds a layer's levels, and the weights that they stand for.
using QuantizedConstants = std::vector<std::pair<const Value*, FloatMatrix>>;

/// Quantizes every selected layer of a model whose float types are final.
Quantization quantize_weights(Rewriter& rewriter, const Target& target, const QuantizeOptions& options,
                              const Selection& selection, const LayerCalibrator& calibrate,
                              QuantizedConstants& constants);

}  // namespace onnxsmith
