#pragma once

#include "ir/graph.h"

namespace onnxsmith {

/// An integer input that says how much of each sample of another input is real.
struct LengthUse {
  /// The size that it is held against, where the graph shows one.
  std::optional<Dim> extent;
  /// It is divided by this to count frames, after `window` is taken off.
  double hop = 1;
  double window = 0;
};

std::optional<LengthUse> length_use(const Value& input);

}  // namespace onnxsmith
