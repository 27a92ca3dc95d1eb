#pragma once

#include "tensor/block_format.h"
#include "tensor/weight_matrix.h"

namespace onnxsmith {

enum class Scales : uint8_t {
  /// From each block's extremes, bit for bit as ONNX Runtime does.
  Plain,
  Searched,
};

/// Reads nothing yet. Reading the packed values first, chunk by chunk, gives the scales and zero points for free.
/// A NaN or an infinity is refused when it is met.
QuantizedMatrix quantized(const WeightMatrix& matrix, const BlockFormat& format, Scales scales);

/// Float [N, K]. It shares no code with the quantizers, so that it can check them.
Tensor dequantized(const QuantizedMatrix& matrix);

/// Packs one column's zero points, which are `stride` apart.
void pack_zero_points(const float* zeros, size_t stride, int64_t blocks, const BlockFormat& format, std::byte* out);

/// The first `count` of the `bits`-bit numbers in each row of a uint8 matrix, transposed: [count, rows] of a 4-bit or
/// 8-bit `type`. A signed type gets them less their middle. The matrix is read in small pieces, so it should be stored.
Tensor levels_by_row(const Tensor& packed, int64_t count, ElementType type);

}  // namespace onnxsmith
