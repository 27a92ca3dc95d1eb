#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  using enum DecoderConfig::Rotation;
  config.assume(R"({"max_position_embeddings": 32768, "num_key_value_heads": 4, "tie_word_embeddings": true})");
  DecoderConfig decoder = read_decoder(config, {.theta = 2e6});
  // In spite of its name, it has a 1 for each layer that rotates.
  const Ints rotates = config.integers("no_rope_layers");
  if (config.has("no_rope_layers") && rotates.size() < decoder.rotations.size())
    config.refuse_key("no_rope_layers", "must list each layer");
  const int64_t interval = config.count("no_rope_layer_interval", 4);
  for (size_t i = 0; i < decoder.rotations.size(); ++i)
    decoder.rotations[i] = (rotates.empty() ? (i + 1) % interval : rotates[i]) != 0 ? Usual : None;
  read_layer_windows(config, decoder, [&](int64_t layer) {
    return config.flag("use_sliding_window", false) && decoder.rotations[layer] == None;
  });
  read_attention_bias(config, decoder);
  FeedForward mlp = read_feed_forward(config);
  mlp.has_bias = config.flag("mlp_bias", false);
  decoder.layer = pre_norm_layer(mlp);
  return decoder;
}

}  // namespace

extern const Family smollm3_family{"SmolLM3ForCausalLM", "smollm3", "smollm3", read};

}  // namespace onnxsmith
