#pragma once

#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace onnxsmith {

/// What an NPU and its compiler take.
struct Chip {
  /// The products of some axes of a Transpose's input, named n, c, h and w, are bounded by `longest_axis`.
  struct TransposeLimit {
    /// "0213"; empty for all others.
    std::string_view permutation;
    std::vector<std::string_view> products;
    /// Between Reshapes the data is in plain order, where only these hold.
    std::vector<std::string_view> products_when_plain = products;
  };

  /// As the vendor's compiler calls it.
  std::string_view name;
  int64_t first_opset;
  int64_t last_opset;
  int64_t longest_axis;
  /// The rows times the columns of a Softmax that is no part of an attention block.
  int64_t largest_softmax_plane;
  std::vector<double> exponents;
  std::vector<TransposeLimit> transposes;
  /// Operators that run on the NPU, within the other limits.
  std::vector<std::string_view> on_npu;
  /// Operators that the vendor's runtime has for the CPU. All others fail.
  std::vector<std::string_view> on_cpu;
};

/// Of tensors on any of them.
inline constexpr int64_t npu_rank = 4;

}  // namespace onnxsmith
