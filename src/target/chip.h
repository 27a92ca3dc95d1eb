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
  int64_t highest_rank = 4;
  /// It looks rows up, compares, and takes int64 as int32. Then operators have no limits but their rank either.
  bool takes_integers = false;
  int64_t longest_axis = INT64_MAX;
  /// The rows times the columns of a Softmax that is no part of an attention block.
  int64_t largest_softmax_plane = INT64_MAX;
  std::vector<double> exponents;
  std::vector<TransposeLimit> transposes;
  /// Operators that run on the NPU, within the other limits.
  std::vector<std::string_view> on_npu;
  /// Operators that the vendor's runtime has for the CPU, and all others fail. Empty if ONNX Runtime runs the rest.
  std::vector<std::string_view> on_cpu;
};

/// Every NPU takes tensors of this rank, and rewrites aim for it.
inline constexpr int64_t npu_rank = 4;

}  // namespace onnxsmith
