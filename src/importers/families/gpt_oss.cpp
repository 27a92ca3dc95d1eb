#include "importers/parts/experts.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"attention_bias": true, "head_dim": 64, "max_position_embeddings": 131072, "num_experts_per_tok": 4,
                    "num_key_value_heads": 8, "rms_norm_eps": 1e-5, "sliding_window": 128})");
  if (!config.mentions("rope_scaling"))
    config.assume(R"({"rope_parameters": {"rope_type": "yarn", "factor": 32, "truncate": false,
                                          "original_max_position_embeddings": 4096}})");
  config.ignore({"experts_per_token", "hidden_act", "initial_context_length"});
  // Checkpoint decodes those experts.
  config.section("quantization_config").expect("quant_method", "mxfp4");
  DecoderConfig decoder = read_decoder(config, {.theta = 150000});
  read_layer_windows(config, decoder, [](int64_t layer) { return layer % 2 == 0; });
  read_attention_bias(config, decoder);
  decoder.attention.has_sinks = true;
  Experts experts = read_experts(config, decoder, "intermediate_size", 128);
  experts.clamped = {config.factor("swiglu_alpha", 1.702F), config.factor("swiglu_limit", 7)};
  // They are looked up by expert, as if they were embeddings.
  decoder.float_layers.emplace_back("*.experts.*_bias");
  decoder.layer = pre_norm_layer(experts);
  return decoder;
}

}  // namespace

extern const Family gpt_oss_family{"GptOssForCausalLM", "gpt_oss", "gptoss", read};

}  // namespace onnxsmith
