#pragma once

#include <unordered_map>

#include "base/diagnostic.h"
#include "ir/graph.h"

namespace onnxsmith {

inline constexpr double largest_fp16 = 65504;
/// Other inputs may give larger values than the measured ones did.
inline constexpr double fp16_headroom = 4;
inline constexpr double safe_fp16_peak = largest_fp16 / fp16_headroom;
inline constexpr double smallest_normal_fp16 = 0x1p-14;

/// What running an fp32 model showed. A value or node that never ran has no entry.
struct Ranges {
  /// Why nothing could be measured.
  Diagnostic failure;
  /// The largest finite magnitudes.
  std::unordered_map<const Value*, double> peaks;
  /// The same for what a fused kernel keeps between its steps, such as attention scores.
  std::unordered_map<const Node*, double> stored_peaks;
  /// How far rounding a node's operands moves its result, relative to that result's peak.
  std::unordered_map<const Node*, double> losses;
};

}  // namespace onnxsmith
