#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"rms_norm_eps": 1e-5})");
  DecoderConfig decoder = read_decoder(config);
  read_attention_bias(config, decoder);
  decoder.attention.normed = Attention::Normed::AllHeads;
  decoder.layer = [mlp = read_feed_forward(config)](DecoderLayer& layer, Value* x) {
    x = layer.add(x, layer.norm("post_attention_layernorm", layer.attention(x)));
    return layer.add(x, layer.norm("post_feedforward_layernorm", mlp(layer, x)));
  };
  return decoder;
}

}  // namespace

extern const Family olmo2_family{"Olmo2ForCausalLM", "olmo2", "olmo", read};

}  // namespace onnxsmith
