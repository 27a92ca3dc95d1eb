#include "importers/parts/layer.h"

#include "base/text.h"

namespace onnxsmith {

Value* emit_norm(NetworkBuilder& net, const Norm& norm, const std::string& module, Value* x, int64_t width) {
  if (norm.kind == Norm::Kind::Layer) return net.layer_norm(module, x, width, norm.epsilon);
  return net.rms_norm(module, x, width, norm.epsilon, norm.kind == Norm::Kind::RmsPlusOne ? 1 : 0);
}

std::string DecoderLayer::path(const std::string& module) const { return text("model.layers.{}.{}", index_, module); }

Value* DecoderLayer::norm(const std::string& module, Value* x) const {
  return emit_norm(net_, config_.norm, path(module), x, config_.width);
}

Value* DecoderLayer::add(Value* x, Value* branch, float factor) const {
  return net_.ops()("Add", {x, net_.times(branch, factor)});
}

Block pre_norm_layer(Block feed_forward, float factor) {
  return [feed_forward = std::move(feed_forward), factor](DecoderLayer& layer, Value* x) {
    x = layer.add(x, layer.attention(layer.norm("input_layernorm", x)), factor);
    return layer.add(x, feed_forward(layer, layer.norm("post_attention_layernorm", x)), factor);
  };
}

}  // namespace onnxsmith
