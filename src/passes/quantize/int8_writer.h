#pragma once

#include "passes/quantize/int8_activations.h"

namespace onnxsmith {

/// What the calibration found. Layers without an entry are rounded to nearest.
struct Int8Calibration {
  ActivationRanges ranges;
  std::map<std::string, Int8Matrix> matrices;
};

/// Gives the layers their forms, and the nodes between static ones theirs. Returns the integer values that it made.
QuantizedValues write_int8_layers(Rewriter& rewriter, const std::vector<Int8Layer>& layers,
                                  const Int8Calibration& calibration, const QuantizeOptions& options,
                                  const Selection& selection);

/// An activation in uint8 with a scale for each row, which is [..., 1].
struct RowLevels {
  Value* levels;
  Value* scales;
  Value* zero;
};

/// Emits those. A sample's levels then depend neither on its batch nor on its padding.
class RowQuantizer {
 public:
  explicit RowQuantizer(Rewriter& rewriter) : rewriter_(rewriter), b_(rewriter) {}

  /// Products that read one value share the result.
  RowLevels levels_of(Value* x);

 private:
  Value* zeros_like(Value* scales, Value* zero);

  Rewriter& rewriter_;
  Builder b_;
  std::map<std::pair<const Value*, const Graph*>, RowLevels> done_;
  /// Zero points that have the shape of some scales.
  Values zeros_;
};

/// The opset from which QuantizeLinear takes a scale for each row, which saves a pass over the activations.
inline constexpr int64_t row_quantize_opset = 21;

/// ONNX Runtime's integer LSTM for `lstm`, run on one sample at a time. `weights` are the levels of W and R, and then
/// the scales and zero points of each.
Values emit_integer_lstm(const Node& lstm, const Values& weights, Rewriter& rewriter);

}  // namespace onnxsmith
