#pragma once

#include "importers/decoder_config.h"
#include "importers/network_builder.h"

namespace onnxsmith {

/// Over the last axis, which is `width` long.
Value* emit_norm(NetworkBuilder& net, const Norm& norm, const std::string& module, Value* x, int64_t width);

/// The layer that is being built. Modules are named from the layer down, as "mlp.up_proj".
class DecoderLayer {
 public:
  /// What attention reads besides the hidden states. All but the first three may be null.
  struct Context {
    Value* past_key;
    Value* past_value;
    Value* mask;
    Value* cosines = nullptr;
    Value* sines = nullptr;
    Value* positions = nullptr;
    /// [batch, positions, 1].
    Value* query_gains = nullptr;
  };

  DecoderLayer(NetworkBuilder& net, const DecoderConfig& config, int64_t index, const Context& context)
      : net_(net), config_(config), index_(index), context_(context) {}

  NetworkBuilder& net() const { return net_; }
  const DecoderConfig& config() const { return config_; }
  int64_t index() const { return index_; }
  std::string path(const std::string& module) const;
  NetworkBuilder::Linear linear(const std::string& module, int64_t inputs, int64_t outputs, bool has_bias) const {
    return net_.linear(path(module), inputs, outputs, has_bias);
  }

  Value* norm(const std::string& module, Value* x) const;
  /// Once for each layer.
  Value* attention(Value* x);
  /// x + factor * branch.
  Value* add(Value* x, Value* branch, float factor = 1) const;

  /// The keys and the values that attention has given.
  const Values& cache() const { return cache_; }

 private:
  Values queries_keys_values(Value* x) const;
  Value* normed_heads(const std::string& module, Value* x, int64_t heads) const;

  NetworkBuilder& net_;
  const DecoderConfig& config_;
  int64_t index_;
  Context context_;
  Values cache_;
};

/// Llama's layer: attention and then `feed_forward`, each with a norm in front, and added times `factor`.
Block pre_norm_layer(Block feed_forward, float factor = 1);

}  // namespace onnxsmith
