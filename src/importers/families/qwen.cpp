#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read_either(Settings& config) {
  config.assume(R"({"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096})");
  DecoderConfig decoder = read_decoder(config);
  read_layer_windows(config, decoder, [&](int64_t layer) { return layer >= config.integer("max_window_layers", 28); });
  if (!config.flag("use_sliding_window", false)) decoder.windows.assign(decoder.windows.size(), 0);
  decoder.layer = pre_norm_layer(read_feed_forward(config));
  return decoder;
}

DecoderConfig read_qwen2(Settings& config) {
  DecoderConfig decoder = read_either(config);
  config.ignore({"attention_bias"});
  decoder.attention.has_bias = true;
  return decoder;
}

DecoderConfig read_qwen3(Settings& config) {
  config.assume(R"({"head_dim": 128})");
  DecoderConfig decoder = read_either(config);
  read_attention_bias(config, decoder);
  decoder.attention.normed = Attention::Normed::EachHead;
  config.ignore({"use_qk_norm"});
  return decoder;
}

}  // namespace

extern const Family qwen2_family{"Qwen2ForCausalLM", "qwen2", "qwen2", read_qwen2};
extern const Family qwen3_family{"Qwen3ForCausalLM", "qwen3", "qwen3", read_qwen3};

}  // namespace onnxsmith
