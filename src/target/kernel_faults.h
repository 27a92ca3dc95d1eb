#pragma once

#include "target/target.h"

namespace onnxsmith {

/// What a provider's kernels get wrong without an error, in some release that results are meant for. The CPU provider
/// has none of these faults, so running a result there cannot show them.
struct KernelFaults {
  /// Attention multiplies biased scores by log2(e), which turns the lowest float into minus infinity.
  bool overflows_score_bias = false;
  /// GatherBlockQuantized takes absent zero points for 0, reads before the table for a negative index, and finds a
  /// block by the element's place in the whole table.
  bool misreads_tables = false;
  /// SkipSimplifiedLayerNormalization adds its bias after normalising.
  bool misplaces_rms_bias = false;
  /// MatMulNBits expects an even number of zero points for each column, with 8 bits too.
  bool pads_zero_points = false;
};

inline KernelFaults faults_of(const Target& target) {
  if (target.name == "cuda") return {.overflows_score_bias = true, .misreads_tables = true};
  if (target.name == "dml") return {.misplaces_rms_bias = true, .pads_zero_points = true};
  return {};
}

}  // namespace onnxsmith
