#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read_with(Settings& config, const FeedForward& mlp) {
  DecoderConfig decoder = read_decoder(config);
  read_attention_bias(config, decoder);
  decoder.attention.scale = config.factor("attention_multiplier", 1);
  decoder.input_scale = config.factor("embedding_multiplier", 1);
  decoder.logit_scale = 1 / config.factor("logits_scaling", 1);
  decoder.layer = pre_norm_layer(mlp, config.factor("residual_multiplier", 1));
  return decoder;
}

DecoderConfig read(Settings& config) {
  FeedForward mlp = read_feed_forward(config);
  mlp.has_bias = config.flag("mlp_bias", false);
  return read_with(config, mlp);
}

/// Granite 4, where it has neither Mamba layers nor experts.
DecoderConfig read_granite4(Settings& config) {
  config.ignore({"init_method", "intermediate_size", "normalization_function", "num_experts_per_tok",
                 "output_router_logits", "router_aux_loss_coef", "time_step_limit"});
  for (const std::string& key : config.unread()) {
    if (key.starts_with("mamba_")) config.ignore({key.c_str()});
  }
  DecoderConfig decoder = read_with(config, {config.count("shared_intermediate_size", 1024), read_activation(config),
                                             false, "shared_mlp", "input_linear", "input_linear", "output_linear"});
  if (config.word("position_embedding_type", "") != "rope")
    decoder.rotations.assign(decoder.rotations.size(), DecoderConfig::Rotation::None);
  return decoder;
}

}  // namespace

extern const Family granite_family{"GraniteForCausalLM", "granite", "granite", read};
extern const Family granite4_family{"GraniteMoeHybridForCausalLM", "granitemoehybrid", "granite", read_granite4};

}  // namespace onnxsmith
