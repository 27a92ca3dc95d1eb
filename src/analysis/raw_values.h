#pragma once

#include <unordered_map>

#include "ir/model.h"

namespace onnxsmith {

/// A value that grows and shrinks with an input, on its way to a step that removes the scale. The caller chooses that
/// scale: a feature may be a price, and audio may peak at 0.001 or at 32,767.
struct RawValue {
  /// From the mildest to the most demanding.
  enum class Need : uint8_t {
    /// Like the next, but through further layers. Those scale each block of their inputs, so 8 bits do them no harm.
    RangeThroughLayers,
    /// It leads to a norm, which needs the range of this value. Real inputs show that.
    Range,
    /// It leads to a threshold, which needs every digit.
    Digits,
    /// It leads to a logarithm, for which the smallest elements matter as much as the largest.
    Decades,
  };
  Need need = Need::Range;
  /// It holds squares, as a power spectrum does.
  bool is_squared = false;
};

using RawValues = std::unordered_map<const Value*, RawValue>;

/// For an inferred model. The search ends after three trained layers. An input that joins a residual stream or feeds
/// attention comes from another network, whose norms do not count.
RawValues find_raw_values(const Model& model);

}  // namespace onnxsmith
