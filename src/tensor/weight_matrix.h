#pragma once

#include <functional>

#include "tensor/tensor.h"

namespace onnxsmith {

/// A float matrix [K, N] that is read as Float, in the pieces that suit the way it is stored.
class WeightMatrix {
 public:
  WeightMatrix(const Tensor& matrix, std::string name);

  int64_t rows() const { return tensor_.dims()[0]; }
  int64_t columns() const { return tensor_.dims()[1]; }
  /// For messages.
  const std::string& name() const { return name_; }

  struct Tile {
    int64_t row;
    int64_t rows;
    int64_t column;
    int64_t columns;
    /// Each row is followed by zeros up to a multiple of kernels::column_padding.
    const float* values;
    size_t stride;
  };

  /// Covers `count` columns from `first` on. Tiles start at multiples of `row_multiple`.
  void for_each_tile(int64_t first, int64_t count, int64_t row_multiple,
                     const std::function<void(const Tile&)>& visit) const;
  /// [K][stride], with zeros after the columns.
  std::vector<float> read_columns(int64_t first, int64_t count, size_t stride) const;
  /// Whether the numbers are the same, however each is stored.
  bool has_values_of(const WeightMatrix& other) const;

  [[noreturn]] void refuse_not_finite() const;

 private:
  void read_rows(const Tile& tile, float* out) const;
  void read_stored_columns(const Tile& tile, float* out) const;

  Tensor tensor_;
  std::optional<Tensor> by_column_;
  std::string name_;
};

}  // namespace onnxsmith
