#include <algorithm>

#include "importers/parts/experts.h"
#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"intermediate_size": 6144, "max_position_embeddings": 32768, "moe_intermediate_size": 768,
                    "num_experts_per_tok": 8, "num_key_value_heads": 4, "sliding_window": 4096})");
  DecoderConfig decoder = read_decoder(config);
  if (config.flag("use_sliding_window", false)) read_one_window(config, decoder);
  read_attention_bias(config, decoder);
  decoder.attention.normed = Attention::Normed::EachHead;
  config.ignore({"use_qk_norm"});
  const FeedForward mlp = read_feed_forward(config);
  Experts experts = read_experts(config, decoder, "moe_intermediate_size", 128);
  experts.activation = mlp.activation;
  experts.normalizes = config.flag("norm_topk_prob", false);
  const Ints dense = config.integers("mlp_only_layers");
  const int64_t step = config.count("decoder_sparse_step", 1);
  decoder.layer = pre_norm_layer([=](DecoderLayer& layer, Value* x) {
    const bool is_sparse = (layer.index() + 1) % step == 0 && !std::ranges::contains(dense, layer.index());
    return is_sparse ? experts(layer, x) : mlp(layer, x);
  });
  return decoder;
}

}  // namespace

extern const Family qwen3_moe_family{"Qwen3MoeForCausalLM", "qwen3_moe", "qwen3", read};

}  // namespace onnxsmith
