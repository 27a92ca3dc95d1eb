#pragma once

#include "importers/settings.h"
#include "tensor/tensor.h"

namespace onnxsmith {

/// Rotary position embedding, with the model's scaling applied.
struct Rope {
  struct Angles {
    /// For each pair, per position.
    std::vector<float> frequencies;
    /// The factor on cosines and sines.
    float magnitude = 1;

    /// [positions, pairs].
    Tensor cosines(int64_t positions) const;
    Tensor sines(int64_t positions) const;
  };

  Angles angles;
  /// LongRoPE has other angles once a sequence is longer than `short_length`.
  std::optional<Angles> long_angles;
  int64_t short_length = 0;
  /// The longest sequence, which scaling may extend.
  int64_t context = 0;
};

/// `is_phi` stands for its habits: a part of each head may be rotated, and LongRoPE has had other names.
Rope read_rope(Settings& config, int64_t head_size, int64_t context, bool is_phi);

}  // namespace onnxsmith
