#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  DecoderConfig decoder = read_decoder(config);
  read_attention_bias(config, decoder);
  FeedForward mlp = read_feed_forward(config);
  mlp.has_bias = config.flag("mlp_bias", false);
  decoder.layer = pre_norm_layer(mlp);
  return decoder;
}

}  // namespace

extern const Family llama_family{"LlamaForCausalLM", "llama", "llama", read};

}  // namespace onnxsmith
