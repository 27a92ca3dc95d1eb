#pragma once

#include "importers/parts/layer.h"

namespace onnxsmith {

/// Gated feed-forward networks, of which a router chooses a few for each token.
struct Experts {
  int64_t count = 0;
  int64_t chosen = 0;
  int64_t inner_width = 0;
  std::string activation;
  /// Whether the weights of the chosen ones add up to 1, or those of all.
  bool normalizes = true;

  /// gpt-oss's kind: with g and u cut off at `limit`, it computes g * sigmoid(alpha * g) * (u + 1). It has biases, and
  /// its matrices are stored as [inputs, outputs], with the gate's outputs and the others taking turns.
  struct Clamped {
    float alpha;
    float limit;
  };
  std::optional<Clamped> clamped;

  Value* operator()(DecoderLayer& layer, Value* x) const;
};

/// `usual_count` is for a config.json that has neither of the keys for the count.
Experts read_experts(Settings& config, DecoderConfig& decoder, const std::string& width_key, int64_t usual_count);

}  // namespace onnxsmith
