#pragma once

#include "passes/quantize/compensation.h"
#include "passes/quantize/int8_layers.h"

namespace onnxsmith {

/// Rounds the weights of layers that are fed the same inputs, so that the errors cancel on inputs like those seen.
/// Only inputs within a band of channels are compared, so that time and memory grow as the weights do.
class Int8Rounding {
 public:
  explicit Int8Rounding(const Int8Layer& layer);

  /// What it holds while it is fed.
  uint64_t bytes() const;
  /// Takes some of the rows that the layer multiplies for this input, which has these sizes.
  void add(std::span<const float> input, const Ints& dims, int64_t most_rows);
  /// To be called once, after all inputs.
  void finish();
  /// int8 [K, N], within `largest_pair_sum`.
  Bytes levels(const Int8Layer& layer, const Tensor& scales) const;

 private:
  struct Band {
    /// In its group.
    int64_t first_channel;
    int64_t channels;
    int64_t group;
    InputMoments moments;
    std::optional<Compensator> compensator;
  };

  /// For some positions of the kernel, where each tap lies in a channel of the input; -1 in the padding.
  Ints sample_taps(const Ints& dims, int64_t most_rows);
  void round_panel(const Band& band, const float* weights, size_t stride, int64_t count, int8_t* levels,
                   int64_t columns) const;

  /// Null for a product.
  const Node* convolution_;
  Ints kernel_;
  int64_t taps_;
  int64_t groups_;
  /// The channels in a group.
  int64_t width_;
  std::vector<Band> bands_;
  int64_t sampled_ = 0;
};

}  // namespace onnxsmith
