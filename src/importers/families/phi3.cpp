#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"max_position_embeddings": 4096, "rms_norm_eps": 1e-5})");
  DecoderConfig decoder = read_decoder(config, {.share = 1, .is_phi3 = true});
  read_one_window(config, decoder);
  decoder.attention.is_packed = true;
  FeedForward mlp = read_feed_forward(config);
  mlp.gate = mlp.up = "gate_up_proj";
  decoder.layer = pre_norm_layer(mlp);
  return decoder;
}

}  // namespace

extern const Family phi3_family{"Phi3ForCausalLM", "phi3", "phi3", read, "<|end|>"};
extern const Family phi3_vision_family{"Phi3VForCausalLM", "phi3_v", "phi3v", read, "<|end|>", "", true};

}  // namespace onnxsmith
