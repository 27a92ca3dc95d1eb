#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace onnxsmith {

inline constexpr int highest_int8_level = 127;

/// x86 kernels without VNNI add the products of rows 2k and 2k + 1 in 16 bits, and saturate. With inputs of up to 255,
/// that cannot happen while the two levels sum to at most this in magnitude.
inline constexpr int largest_pair_sum = 128;

/// A matrix [K, N] in int8, with a scale for each column and no zero points.
struct Int8Matrix {
  Tensor levels;
  /// Float [N], all positive.
  Tensor scales;
};

enum class Pairs : uint8_t { Limited, Free };

/// Rounds to nearest, with the finest scales that `pairs` allows. Reads nothing yet; a NaN or an infinity is refused
/// under `name` when it is met.
Int8Matrix in_int8(const Tensor& matrix, std::string name, Pairs pairs);

/// Float [K, N]: the levels that `matrix` would have with these scales if they were not rounded.
Tensor unrounded_levels(const Tensor& matrix, const Tensor& scales);

/// Each int8 level plus 128, as uint8.
Tensor unsigned_levels(const Tensor& levels);

/// For int8 [K, N]: whether some input could saturate. It shares no code with the quantizers, so that it can check
/// them.
bool can_saturate(const Tensor& levels);

/// The transpose of a matrix, without a second lazy op where it is one already.
Tensor flipped(const Tensor& matrix);

}  // namespace onnxsmith
