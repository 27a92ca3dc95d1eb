#pragma once

#include "importers/parts/layer.h"

namespace onnxsmith {

/// down(activation(gate(x)) * up(x)), or without a gate down(activation(up(x))).
struct FeedForward {
  int64_t inner_width = 0;
  std::string activation;
  bool has_bias = false;
  std::string module = "mlp";
  /// Empty for none. The same as `up` where one matrix holds both, the gate first.
  std::string gate = "gate_proj";
  std::string up = "up_proj";
  std::string down = "down_proj";

  Value* operator()(DecoderLayer& layer, Value* x) const;
};

/// Refuses one that NetworkBuilder lacks.
std::string read_activation(Settings& config, const std::string& key = "hidden_act");
/// A gated one without biases.
FeedForward read_feed_forward(Settings& config, const std::string& activation_key = "hidden_act");

}  // namespace onnxsmith
