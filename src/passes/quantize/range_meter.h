#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace onnxsmith {

/// What the 256 levels of an activation should cover. It includes zero.
struct ActivationRange {
  float low = 0;
  float high = 0;
  /// The squared error of rounding a row over the row's own square, as a mean over the rows: with this range, and with
  /// a scale for each row.
  double static_noise = 0;
  double dynamic_noise = 0;
  /// The extremes themselves.
  float lowest = 0;
  float highest = 0;
  double rms = 0;
};

/// A histogram of one activation over all runs. Its bins follow the bits of a float, so it needs no range beforehand.
class RangeMeter {
 public:
  void add(std::span<const float> values);
  /// For the input of a product, which then gets noise figures and is not clipped.
  void add_rows(std::span<const float> values, size_t width);

  /// Trades the error of clipping against that of rounding. Empty if it saw only zeros, or a NaN or an infinity.
  std::optional<ActivationRange> range() const;

 private:
  std::vector<uint64_t> counts_;
  float lowest_ = 0;
  float highest_ = 0;
  double rows_ = 0;
  /// Over the rows: one over the mean square, and the squared peak over that.
  double inverse_squares_ = 0;
  double peak_ratios_ = 0;
};

}  // namespace onnxsmith
