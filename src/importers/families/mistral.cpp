#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"max_position_embeddings": 131072, "num_key_value_heads": 8, "sliding_window": 4096})");
  DecoderConfig decoder = read_decoder(config);
  read_layer_windows(config, decoder, [](int64_t) { return true; });
  decoder.layer = pre_norm_layer(read_feed_forward(config));
  return decoder;
}

}  // namespace

extern const Family mistral_family{"MistralForCausalLM", "mistral", "mistral", read};
extern const Family ministral_family{"MinistralForCausalLM", "ministral", "mistral", read};

}  // namespace onnxsmith
