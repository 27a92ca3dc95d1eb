#include "importers/parts/experts.h"
#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"max_position_embeddings": 131072, "num_experts_per_tok": 2, "num_key_value_heads": 8,
                    "rms_norm_eps": 1e-5})");
  DecoderConfig decoder = read_decoder(config, {.theta = 1e6});
  read_one_window(config, decoder);
  Experts experts = read_experts(config, decoder, "intermediate_size", 8);
  experts.activation = read_activation(config);
  decoder.layer = pre_norm_layer(experts);
  return decoder;
}

}  // namespace

extern const Family mixtral_family{"MixtralForCausalLM", "mixtral", "mistral", read};

}  // namespace onnxsmith
