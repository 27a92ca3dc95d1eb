#include "importers/parts/feed_forward.h"

namespace onnxsmith {

Value* FeedForward::operator()(DecoderLayer& layer, Value* x) const {
  const NetworkBuilder& net = layer.net();
  const int64_t width = layer.config().width;
  const auto widened = [&](const std::string& name, const char* half, int64_t first) {
    if (gate != up) return net.apply(layer.linear(module + "." + name, width, inner_width, has_bias), x);
    const auto both = layer.linear(module + "." + name, width, 2 * inner_width, has_bias);
    return net.apply(both.part(layer.path(module + half), first, inner_width), x);
  };
  Value* inner = net.activation(activation, widened(gate.empty() ? up : gate, ".gate_proj", 0));
  if (!gate.empty()) inner = net.ops()("Mul", {inner, widened(up, ".up_proj", inner_width)});
  return net.apply(layer.linear(module + "." + down, inner_width, width, has_bias), inner);
}

std::string read_activation(Settings& config, const std::string& key) {
  std::string name = config.word(key, "silu");
  if (!is_activation(name)) config.refuse_unimplemented(key);
  return name;
}

FeedForward read_feed_forward(Settings& config, const std::string& activation_key) {
  return {config.count("intermediate_size"), read_activation(config, activation_key)};
}

}  // namespace onnxsmith
