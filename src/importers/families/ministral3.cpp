#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"head_dim": 128, "max_position_embeddings": 262144, "num_key_value_heads": 8,
                    "rms_norm_eps": 1e-5})");
  if (!config.mentions("rope_scaling"))
    config.assume(R"({"rope_parameters": {"type": "yarn", "rope_theta": 1e6, "factor": 16, "mscale": 1,
        "mscale_all_dim": 1, "original_max_position_embeddings": 16384, "llama_4_scaling_beta": 0.1}})");
  DecoderConfig decoder = read_decoder(config, {.grows_queries = true});
  read_one_window(config, decoder);
  decoder.layer = pre_norm_layer(read_feed_forward(config));
  return decoder;
}

}  // namespace

extern const Family ministral3_family{"Ministral3ForCausalLM", "ministral3", "mistral", read, "", "mistral3"};

}  // namespace onnxsmith
