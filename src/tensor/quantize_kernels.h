#pragma once

#include "tensor/block_format.h"

namespace onnxsmith::kernels {

/// Columns go one to a lane, so buffers are padded to a multiple of this many.
inline constexpr size_t column_padding = 16;

/// A scale maps a block's range to this many steps more than the format has. The first candidate is plain rounding.
std::vector<float> candidate_stretches(const BlockFormat& format);

/// One block of each of `columns` columns.
struct BlockStrip {
  const float* values;
  size_t stride;
  /// Fewer than a block at the end of a matrix.
  size_t rows;
  size_t columns;
  /// What an error in each row costs; all alike when null.
  const float* importance = nullptr;
};

/// Picks each block's scale and zero point: as ONNX Runtime does without `stretches`, and else the best of those,
/// refitted by least squares. Scales are exact in the format's type. With `words`, also rounds the block into
/// block * bits / 32 rows of `word_stride` words, whose slots past the end are zero. False on NaN or infinity.
bool quantize_strip(const BlockStrip& strip, const BlockFormat& format, std::span<const float> stretches, float* scales,
                    float* zeros, uint32_t* words, size_t word_stride);

/// c[i][j] += sum over r of a[r][i] * b[r][j], for i below m, j below n and r below `depth`.
void add_product(const float* a, size_t a_stride, const float* b, size_t b_stride, float* c, size_t c_stride, size_t m,
                 size_t n, size_t depth);

/// y += factor * x.
void add_scaled(float* y, const float* x, float factor, size_t count);

}  // namespace onnxsmith::kernels
