#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"head_dim": 128, "max_position_embeddings": 131072, "num_key_value_heads": 2, "rms_norm_eps": 1e-5,
                    "tie_word_embeddings": true})");
  DecoderConfig decoder = read_decoder(config, {.theta = 500000});
  decoder.rope.is_interleaved = true;
  read_attention_bias(config, decoder, "use_bias");
  FeedForward mlp = read_feed_forward(config);
  mlp.has_bias = decoder.attention.has_bias;
  decoder.layer = pre_norm_layer(mlp);
  return decoder;
}

}  // namespace

extern const Family ernie4_5_family{"Ernie4_5ForCausalLM", "ernie4_5", "ernie4_5", read};

}  // namespace onnxsmith
