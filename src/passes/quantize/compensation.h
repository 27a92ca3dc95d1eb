#pragma once

#include "tensor/quantize_ops.h"

namespace onnxsmith {

/// The sums of products between the inputs of a layer, over all rows that it was fed.
class InputMoments {
 public:
  explicit InputMoments(int64_t size) : size_(size) {}

  /// A float tensor whose last axis has the layer's size. One with NaN or infinity is left out.
  void add(const Tensor& inputs);
  void add(std::span<const float> values);

 private:
  friend class Compensator;
  int64_t size_;
  int64_t rows_seen_ = 0;
  /// The upper triangle of [size][size].
  std::vector<float> sums_;
};

/// Rounds a matrix row by row, the rows with the largest inputs first, and moves the rows still to come so that they
/// make up for each error on inputs like those seen (Frantar et al., GPTQ; here in its form with one factorisation).
class Compensator {
 public:
  /// With `is_table`, each column is also looked up as it is, so its own error counts too.
  explicit Compensator(InputMoments moments, bool is_table = false);

  /// False when the inputs were all zero, or too ill-conditioned to factorise.
  bool is_usable() const { return !order_.empty(); }

  /// Receives some columns in the layout of QuantizedMatrix, with Float scales. Any thread may call it.
  using Sink = std::function<void(int64_t first_column, const Bytes& packed, const std::vector<float>& scales,
                                  const Bytes& zero_points)>;
  /// Returns the squared error in the layer's output, relative to that output.
  double quantize(const WeightMatrix& matrix, const BlockFormat& format, const Sink& sink) const;

  /// Sets `rounded` to what a row becomes, which should be near its `targets`.
  using RoundRow = std::function<void(int64_t row, const float* targets, float* rounded)>;
  /// Rounds `count` columns of `weights`, which are [size][stride], on any grid.
  void sweep(const std::vector<float>& weights, size_t stride, int64_t count, const RoundRow& round_row) const;

 private:
  struct Errors {
    double left = 0;
    double whole = 0;
  };
  Errors quantize_panel(const WeightMatrix& matrix, const BlockFormat& format, int64_t first, int64_t count,
                        const Sink& sink) const;

  int64_t size_;
  /// The rows in the order in which they are rounded.
  Ints order_;
  /// [j][k], for j before k in that order: how much of j's error goes into k.
  std::vector<float> feedback_;
  /// By row: what an error costs that is not made up for, and what one costs that is.
  std::vector<float> energy_;
  std::vector<float> residual_energy_;
};

}  // namespace onnxsmith
