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
  /// Neighbours form a pair, in place of an element from each half.
  bool is_interleaved = false;
  /// Queries grow by this times the logarithm of 1 + position / `query_period`, rounded down.
  float query_growth = 0;
  int64_t query_period = 1;

  /// [context, 1].
  Tensor query_gains() const;
};

/// How a family reads the settings.
struct RopeHabits {
  /// The base frequency where none is given.
  double theta = 10000;
  /// Set if a part of each head may be rotated: the share where none is given.
  std::optional<double> share;
  /// LongRoPE has had other names there.
  bool is_phi3 = false;
  bool grows_queries = false;
  /// Set if rope_parameters has a section for each type of layer.
  std::string layer_type;
  /// Set for layers that this key is for, in place of rope_theta and rope_scaling.
  std::string own_theta_key;
};

Rope read_rope(Settings& config, int64_t head_size, int64_t context, const RopeHabits& habits);

}  // namespace onnxsmith
