#pragma once

// The vector loops behind the lazy ops. The best instruction set is chosen at run time, and every
// choice gives the same bits.

#include <cstddef>

#include "tensor/element_type.h"

namespace onnxsmith::kernels {

/// out[c * out_stride + r] = in[r * in_stride + c]. Strides count elements of `width` bytes: 1, 2, 4, 8 or 16.
void transpose(const std::byte* in, size_t in_stride, std::byte* out, size_t out_stride, size_t rows, size_t columns,
               size_t width);

void multiply(float* values, size_t count, float factor);
void multiply(float* values, size_t count, const float* factors);

/// values[i] += the sum over k of factors[k] * rows[k * stride + i], for `terms` of them.
void add_combination(float* values, size_t count, const float* factors, const float* rows, size_t terms, size_t stride);

/// The largest finite magnitude. Adds the count of NaNs and infinities to `not_finite`.
float peak(const float* values, size_t count, uint64_t& not_finite);

/// The largest magnitude among the values, and among the sums of values 2k and 2k + 1 times `pair_weight`.
float pair_peak(const float* values, size_t count, float pair_weight);
/// The same for each column of two rows. It raises `peaks` to them.
void raise_pair_peaks(const float* first, const float* second, size_t count, float pair_weight, float* peaks);
/// To nearest, ties to even.
void round_to_int8(const float* in, int8_t* out, size_t count);

/// Between Float and `half`, which is Float16 or Bfloat16. Rounds to nearest, ties to even.
void narrow(const float* in, std::byte* out, size_t count, ElementType half);
void widen(const std::byte* in, float* out, size_t count, ElementType half);

}  // namespace onnxsmith::kernels
