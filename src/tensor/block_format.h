#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace onnxsmith {

/// How a matrix [K, N] is stored in few bits: each column is cut into blocks, each with a scale and a zero point.
struct BlockFormat {
  int bits = 4;
  int64_t block = 32;
  /// The zero point is then always `middle`.
  bool symmetric = true;
  ElementType scale_type = ElementType::Float;

  int top() const { return (1 << bits) - 1; }
  int middle() const { return 1 << (bits - 1); }
  int64_t blocks(int64_t rows) const { return (rows + block - 1) / block; }
  int64_t block_bytes() const { return block * bits / 8; }
  int64_t zero_point_bytes(int64_t rows) const { return (blocks(rows) * bits + 7) / 8; }
  /// Of one column, with its scales and zero points.
  int64_t column_bytes(int64_t rows) const {
    return blocks(rows) * (block_bytes() + bits_of(scale_type) / 8) + (symmetric ? 0 : zero_point_bytes(rows));
  }
};

/// A matrix in the layout of MatMulNBits. Lower rows are in the lower bits of a byte.
struct QuantizedMatrix {
  BlockFormat format;
  int64_t rows = 0;
  /// uint8 [N, blocks, block_bytes].
  Tensor packed;
  /// [N, blocks].
  Tensor scales;
  /// uint8 [N, zero_point_bytes]; none for a symmetric format.
  std::optional<Tensor> zero_points;

  int64_t columns() const { return packed.dims()[0]; }
};

}  // namespace onnxsmith
