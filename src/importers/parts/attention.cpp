#include <array>

#include "importers/parts/layer.h"
#include "ops/private_ops.h"

namespace onnxsmith {

Values DecoderLayer::queries_keys_values(Value* x) const {
  const int64_t wide = config_.heads * config_.head_size;
  const int64_t narrow = config_.kv_heads * config_.head_size;
  const auto projection = [&](const std::string& name, int64_t outputs) {
    return linear("self_attn." + name, config_.width, outputs, config_.attention.has_bias);
  };
  const auto packed = config_.attention.is_packed
                          ? projection("qkv_proj", wide + 2 * narrow)
                          : NetworkBuilder::joined(path("self_attn.qkv_proj"),
                                                   {projection("q_proj", wide), projection("k_proj", narrow),
                                                    projection("v_proj", narrow)});
  if (!config_.attention.keeps_projections_apart) return net_.split(net_.apply(packed, x), {wide, narrow, narrow});
  const auto part = [&](const std::string& name, int64_t first, int64_t count) {
    return net_.apply(
        config_.attention.is_packed ? packed.part(path("self_attn." + name), first, count) : projection(name, count),
        x);
  };
  return {part("q_proj", 0, wide), part("k_proj", wide, narrow), part("v_proj", wide + narrow, narrow)};
}

Value* DecoderLayer::normed_heads(const std::string& module, Value* x, int64_t heads) const {
  const int64_t size = config_.head_size;
  const Builder& b = net_.ops();
  if (config_.attention.normed == Attention::Normed::Nothing) return x;
  if (config_.attention.normed == Attention::Normed::AllHeads)
    return emit_norm(net_, config_.norm, module, x, heads * size);
  return b.reshape(emit_norm(net_, config_.norm, module, b.reshape(x, {0, 0, heads, size}), size),
                   {0, 0, heads * size});
}

Value* DecoderLayer::attention(Value* x) {
  const Attention& own = config_.attention;
  Values operands = queries_keys_values(x);
  operands[0] = normed_heads(path("self_attn.q_" + own.norm), operands[0], config_.heads);
  operands[1] = normed_heads(path("self_attn.k_" + own.norm), operands[1], config_.kv_heads);
  if (context_.query_gains != nullptr) operands[0] = net_.ops()("Mul", {operands[0], context_.query_gains});
  operands.append_range(std::array{context_.past_key, context_.past_value, context_.mask, context_.cosines,
                                   context_.sines, context_.positions,
                                   own.has_sinks ? net_.weight(path("self_attn.sinks"), {config_.heads}) : nullptr});
  const Node& node = net_.rewriter().emit_node(
      op::decoder_attention, operands,
      {Attribute::of_int("heads", config_.heads), Attribute::of_int("kv_heads", config_.kv_heads),
       Attribute::of_float("scale", own.scale), Attribute::of_float("softcap", own.softcap),
       Attribute::of_int("window", config_.windows[index_]),
       Attribute::of_int("interleaved", config_.rope.is_interleaved ? 1 : 0)},
      3);
  cache_ = {node.output(1), node.output(2)};
  return net_.apply(
      linear("self_attn." + own.output, config_.heads * config_.head_size, config_.width, own.has_output_bias),
      NetworkBuilder::named(path("self_attn"), node.output()));
}

}  // namespace onnxsmith
