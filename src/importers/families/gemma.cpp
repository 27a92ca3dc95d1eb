#include <cmath>

#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read_any(Settings& config, const RopeHabits& habits = {}) {
  config.assume(R"({"head_dim": 256, "hidden_act": "gelu", "hidden_activation": "gelu_pytorch_tanh",
                    "max_position_embeddings": 8192, "num_key_value_heads": 16, "tie_word_embeddings": true})");
  config.ignore({"cache_implementation", "hidden_act", "hidden_activation", "sliding_window_size"});
  DecoderConfig decoder = read_decoder(config, habits);
  decoder.norm.kind = Norm::Kind::RmsPlusOne;
  decoder.table_scale = static_cast<float>(std::sqrt(decoder.width));
  read_attention_bias(config, decoder);
  return decoder;
}

DecoderConfig read_gemma(Settings& config) {
  DecoderConfig decoder = read_any(config);
  FeedForward mlp = read_feed_forward(config);
  // The published checkpoints say "gelu", but were trained with its approximation.
  if (mlp.activation == "gelu") mlp.activation = "gelu_pytorch_tanh";
  decoder.layer = pre_norm_layer(mlp);
  return decoder;
}

DecoderConfig read_gemma2_or_3(Settings& config, const RopeHabits& habits = {}) {
  config.assume(R"({"num_key_value_heads": 4, "sliding_window": 4096})");
  DecoderConfig decoder = read_any(config, habits);
  decoder.attention.scale = static_cast<float>(1 / std::sqrt(config.real("query_pre_attn_scalar", 256)));
  decoder.logit_softcap = config.factor("final_logit_softcapping", 0);
  decoder.layer = [mlp = read_feed_forward(config, "hidden_activation")](DecoderLayer& layer, Value* x) {
    x = layer.add(x, layer.norm("post_attention_layernorm", layer.attention(layer.norm("input_layernorm", x))));
    Value* widened = mlp(layer, layer.norm("pre_feedforward_layernorm", x));
    return layer.add(x, layer.norm("post_feedforward_layernorm", widened));
  };
  return decoder;
}

DecoderConfig read_gemma2(Settings& config) {
  config.assume(R"({"attn_logit_softcapping": 50, "final_logit_softcapping": 30})");
  DecoderConfig decoder = read_gemma2_or_3(config);
  decoder.attention.softcap = config.factor("attn_logit_softcapping", 0);
  read_layer_windows(config, decoder, [](int64_t layer) { return layer % 2 == 0; });
  return decoder;
}

DecoderConfig read_gemma3(Settings& config) {
  // The larger published checkpoints leave out even these sizes.
  config.assume(R"({"max_position_embeddings": 131072, "num_attention_heads": 8, "vocab_size": 262208})");
  // transformers reads it, and does not use it.
  config.ignore({"attn_logit_softcapping"});
  DecoderConfig decoder = read_gemma2_or_3(config, {.theta = 1e6, .layer_type = "full_attention"});
  decoder.local_rope = read_rope(config, decoder.head_size, decoder.rope.context,
                                 {.layer_type = "sliding_attention", .own_theta_key = "rope_local_base_freq"});
  decoder.attention.normed = Attention::Normed::EachHead;
  const int64_t period = config.count("sliding_window_pattern", 6);
  const auto slides = read_layer_windows(config, decoder, [&](int64_t layer) { return (layer + 1) % period != 0; });
  for (size_t i = 0; i < slides.size(); ++i) {
    if (slides[i]) decoder.rotations[i] = DecoderConfig::Rotation::Local;
  }
  return decoder;
}

}  // namespace

extern const Family gemma_family{"GemmaForCausalLM", "gemma", "gemma", read_gemma, "<end_of_turn>"};
extern const Family gemma2_family{"Gemma2ForCausalLM", "gemma2", "gemma2", read_gemma2, "<end_of_turn>"};
extern const Family gemma3_family{"Gemma3ForCausalLM", "gemma3_text",   "gemma3_text",
                                  read_gemma3,         "<end_of_turn>", "gemma3"};

}  // namespace onnxsmith
