#pragma once

#include "passes/quantize/int8_writer.h"

namespace onnxsmith {

/// The constants of int8 layers. Readers that want the same layout share one.
class Int8Weights {
 public:
  Int8Weights(Rewriter& rewriter, const Int8Calibration& calibration, const QuantizeOptions& options)
      : rewriter_(rewriter), b_(rewriter), calibration_(calibration), options_(options) {}

  /// As the reader's own operand is laid out.
  Value* levels(const Int8Layer& layer, Use reader);
  /// [K, N], or [parts, K, N / parts] if there are `parts`.
  Value* matrix(const Int8Layer& layer, std::optional<int64_t> parts = {});
  Value* scales(const Int8Layer& layer, const Ints& dims);
  Value* zero_points(const Ints& dims) const;
  /// Null for signed levels, where an operator needs none.
  Value* zero_point_if_needed() const { return options_.has_unsigned_weights ? zero_points({}) : nullptr; }

  /// Floats from levels of any shape. A runtime computes them once when it loads the model, if they are constant.
  Value* times_scales(Value* levels, Value* scales) const;
  /// The reader's operand, from its levels.
  Value* dequantized(const Int8Layer& layer, Use reader);

  /// Coarsens the scales of channels whose bias would not fit into 32 bits. It must come before all else.
  void fit_bias(const Int8Layer& layer, const std::vector<double>& bias, float input_scale);
  /// int32 [N], and its scales.
  std::pair<Value*, Tensor> integer_bias(const Int8Layer& layer, const std::vector<double>& bias, float input_scale);

  const QuantizedValues& sources() const { return sources_; }

 private:
  using Layout = std::function<Tensor(const Tensor&)>;
  const Int8Matrix& rounded(const Int8Layer& layer);
  Value* store(const Int8Layer& layer, const std::string& key, const Layout& layout);
  Graph& home(const Int8Layer& layer) const;

  Rewriter& rewriter_;
  Builder b_;
  const Int8Calibration& calibration_;
  const QuantizeOptions& options_;
  std::map<const Int8Layer*, Int8Matrix> rounded_;
  std::map<std::pair<const Int8Layer*, std::string>, Value*> stored_;
  QuantizedValues sources_;
};

}  // namespace onnxsmith
