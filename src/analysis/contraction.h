#pragma once

#include <array>

#include "algebra/view.h"
#include "ir/graph.h"

namespace onnxsmith {

/// MatMul, Gemm without a bias, or Einsum of two operands: axes with the same label are the same axis, and those
/// missing from the output are summed.
struct Contraction {
  using Labels = std::vector<int>;

  std::array<Value*, 2> operands;
  std::array<Labels, 2> labels;
  Labels output;
  double scale = 1;

  /// Needs the ranks of the operands.
  static std::optional<Contraction> of(const Node& node);
  static bool is_one(const Node& node) {
    return node.is("MatMul") || node.is("Einsum") || (node.is("Gemm") && !node.input(2));
  }
};

/// A view with axes `labels` laid over the axes `onto` of shape `extents`, repeating where it lacks one, and with
/// one more axis at the end that holds its axes `rest`.
std::optional<View> align(const View& view, const Contraction::Labels& labels, const Contraction::Labels& onto,
                          const Dims& extents, const Contraction::Labels& rest);

}  // namespace onnxsmith
