#include "importers/parts/feed_forward.h"

namespace onnxsmith {
namespace {

DecoderConfig read(Settings& config) {
  config.assume(R"({"hidden_act": "gelu_new"})");
  DecoderConfig decoder = read_decoder(config, {.share = 0.5});
  decoder.norm = {Norm::Kind::Layer, config.factor("layer_norm_eps", 1e-5F)};
  decoder.final_norm = "model.final_layernorm";
  decoder.has_head_bias = decoder.attention.has_bias = decoder.attention.has_output_bias = true;
  decoder.attention.output = "dense";
  decoder.attention.norm = "layernorm";
  if (config.flag("qk_layernorm", false)) decoder.attention.normed = Attention::Normed::EachHead;
  const FeedForward mlp{config.count("intermediate_size"), read_activation(config), true, "mlp", "", "fc1", "fc2"};
  decoder.layer = [mlp](DecoderLayer& layer, Value* x) {
    Value* normed = layer.norm("input_layernorm", x);
    Value* attended = layer.attention(normed);
    return layer.add(x, layer.add(attended, mlp(layer, normed)));
  };
  return decoder;
}

}  // namespace

extern const Family phi_family{"PhiForCausalLM", "phi", "phi", read};

}  // namespace onnxsmith
