#include "importers/decoder.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "importers/network_builder.h"
#include "ops/private_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;
constexpr ElementType index_type = ElementType::Int64;
constexpr const char* batch = "batch_size";
constexpr const char* sequence = "sequence_length";

std::string in_layer(std::string pattern, size_t layer) {
  return pattern.replace(pattern.find("%d"), 2, std::to_string(layer));
}

Signature cache_of(const DecoderConfig& config, const std::string& name, const char* length) {
  return {name, fp32, {batch, std::to_string(config.kv_heads), length, std::to_string(config.head_size)}};
}

std::vector<Signature> inputs_of(const DecoderConfig& config, const DecoderInterface& interface) {
  std::vector<Signature> inputs{interface.takes_embeddings
                                    ? Signature{"inputs_embeds", fp32, {batch, sequence, std::to_string(config.width)}}
                                    : Signature{"input_ids", index_type, {batch, sequence}},
                                {"attention_mask", index_type, {batch, "total_sequence_length"}}};
  if (interface.takes_positions) inputs.push_back({"position_ids", index_type, {batch, sequence}});
  for (size_t layer = 0; layer < config.windows.size(); ++layer) {
    for (const char* name : past_names)
      inputs.push_back(cache_of(config, in_layer(name, layer), "past_sequence_length"));
  }
  return inputs;
}

class DecoderBuilder {
 public:
  DecoderBuilder(Checkpoint& checkpoint, const DecoderConfig& config, const DecoderInterface& interface, int64_t opset)
      : checkpoint_(checkpoint),
        config_(config),
        interface_(interface),
        net_(checkpoint, inputs_of(config, interface), opset),
        b_(net_.ops()) {}

  Model build() {
    Value* x = net_.input("inputs_embeds");
    if (x == nullptr) x = net_.named("model.embed_tokens", b_("Gather", {table(), net_.input("input_ids")}));
    choose_angles();
    for (size_t layer = 0; layer < config_.windows.size(); ++layer) {
      const std::string prefix = text("model.layers.{}.", layer);
      x = b_("Add", {x, attention(prefix + "self_attn", norm(prefix + "input_layernorm", x), layer)});
      x = b_("Add", {x, feed_forward(prefix + "mlp", norm(prefix + "post_attention_layernorm", x))});
    }
    x = norm("model.norm", x);
    if (interface_.gives_logits) {
      const bool is_pruned = interface_.gives_last_logits_only;
      net_.add_output({"logits", fp32, {batch, is_pruned ? "1" : sequence, std::to_string(config_.vocabulary)}},
                      logits(is_pruned ? last_tokens(x) : x));
    }
    if (interface_.gives_hidden_states)
      net_.add_output({"hidden_states", fp32, {batch, sequence, std::to_string(config_.width)}}, x);
    for (size_t i = 0; i < caches_.size(); ++i)
      net_.add_output(cache_of(config_, in_layer(present_names[i % 2], i / 2), "total_sequence_length"), caches_[i]);
    return net_.finish();
  }

 private:
  Value* norm(const std::string& module, Value* x) { return net_.rms_norm(module, x, config_.width, config_.epsilon); }

  Value* table() {
    if (table_ == nullptr) table_ = net_.weight(token_table, {config_.vocabulary, config_.width});
    return table_;
  }

  /// A prompt is padded on the right. With a cache the mask counts more tokens than are new, and none is padding.
  Value* last_tokens(Value* x) {
    constexpr int64_t sum_takes_axes = 13;
    Value* counts = emit_with_axes(net_.rewriter(), "ReduceSum", net_.input("attention_mask"), {1}, sum_takes_axes);
    Value* places = b_("Sub", {b_("Min", {counts, b_.size(x, 1)}), b_.integer(1)});
    Value* indices =
        b_("Expand", {b_.unsqueeze(b_("Max", {places, b_.integer(0)}), {2}), b_.ints({1, 1, config_.width})});
    return b_("GatherElements", {x, indices}, {Attribute::of_int("axis", 1)});
  }

  Value* logits(Value* x) {
    const auto head = net_.linear("lm_head", config_.width, config_.vocabulary, false);
    if (interface_.takes_embeddings || !checkpoint_.are_tied(token_table, token_head)) return net_.apply(head, x);
    return net_.named("lm_head", b_("MatMul", {x, b_.transpose(table(), {1, 0})}));
  }

  /// LongRoPE's two tables are one below the other. A run takes only the rows that it needs, where an If would copy
  /// all.
  void choose_angles() {
    const Rope& rope = config_.rope;
    positions_ = net_.input("position_ids");
    const auto both = [&](Tensor (Rope::Angles::*wave)(int64_t) const) {
      if (!rope.long_angles) return (rope.angles.*wave)(rope.context);
      return concatenated({(rope.angles.*wave)(rope.short_length), (*rope.long_angles.*wave)(rope.context)}, 0);
    };
    angles_ = {net_.constant("cos_cache", both(&Rope::Angles::cosines)),
               net_.constant("sin_cache", both(&Rope::Angles::sines))};
    if (!rope.long_angles) return;
    Value* length = positions_
                        ? b_("Add", {b_("ReduceMax", {positions_}, {Attribute::of_int("keepdims", 0)}), b_.integer(1)})
                        : b_.size(net_.input("attention_mask"), 1);
    Value* first = b_("Where", {b_("Greater", {length, b_.integer(rope.short_length)}), b_.integer(rope.short_length),
                                b_.integer(0)});
    if (positions_ != nullptr) {
      positions_ = b_("Add", {positions_, first});
    } else {
      for (Value*& rows : angles_) rows = b_.slice(rows, 0, first, b_("Add", {first, length}));
    }
  }

  Value* head_norm(const std::string& module, Value* x, int64_t heads) {
    Value* by_head = b_.reshape(x, {0, 0, heads, config_.head_size});
    return b_.reshape(net_.rms_norm(module, by_head, config_.head_size, config_.epsilon),
                      {0, 0, heads * config_.head_size});
  }

  Value* attention(const std::string& module, Value* x, size_t layer) {
    const int64_t wide = config_.heads * config_.head_size;
    const int64_t narrow = config_.kv_heads * config_.head_size;
    const auto projection = [&](const char* name, int64_t outputs) {
      return net_.linear(module + name, config_.width, outputs, config_.has_attention_bias);
    };
    const auto packed =
        config_.family.packs_projections
            ? projection(".qkv_proj", wide + 2 * narrow)
            : net_.joined(module + ".qkv_proj",
                          {projection(".q_proj", wide), projection(".k_proj", narrow), projection(".v_proj", narrow)});
    Values operands = net_.split(net_.apply(packed, x), {wide, narrow, narrow});
    if (config_.family.normalizes_heads) {
      operands[0] = head_norm(module + ".q_norm", operands[0], config_.heads);
      operands[1] = head_norm(module + ".k_norm", operands[1], config_.kv_heads);
    }
    operands.append_range(std::array{net_.input(in_layer(past_names[0], layer)),
                                     net_.input(in_layer(past_names[1], layer)), net_.input("attention_mask"),
                                     angles_[0], angles_[1], positions_});
    const Node& node = net_.rewriter().emit_node(
        op::decoder_attention, operands,
        {Attribute::of_int("heads", config_.heads), Attribute::of_int("kv_heads", config_.kv_heads),
         Attribute::of_float("scale", static_cast<float>(1 / std::sqrt(config_.head_size))),
         Attribute::of_int("window", config_.windows[layer])},
        3);
    caches_.append_range(std::array{node.output(1), node.output(2)});
    return net_.apply(net_.linear(module + ".o_proj", wide, config_.width, config_.has_output_bias),
                      net_.named(module, node.output()));
  }

  Value* feed_forward(const std::string& module, Value* x) {
    const int64_t inner = config_.inner_width;
    const auto half = [&](const char* name, int64_t first) {
      if (!config_.family.packs_projections)
        return net_.linear(module + name, config_.width, inner, config_.has_mlp_bias);
      return net_.linear(module + ".gate_up_proj", config_.width, 2 * inner, false).part(module + name, first, inner);
    };
    Value* gate = net_.activation(config_.activation, net_.apply(half(".gate_proj", 0), x));
    Value* gated = b_("Mul", {gate, net_.apply(half(".up_proj", inner), x)});
    return net_.apply(net_.linear(module + ".down_proj", inner, config_.width, config_.has_mlp_bias), gated);
  }

  Checkpoint& checkpoint_;
  const DecoderConfig& config_;
  const DecoderInterface& interface_;
  NetworkBuilder net_;
  const Builder& b_;
  Value* table_ = nullptr;
  Value* positions_ = nullptr;
  Values angles_;
  Values caches_;
};

}  // namespace

Model build_decoder(Checkpoint& checkpoint, const DecoderConfig& config, const DecoderInterface& interface,
                    int64_t opset) {
  return DecoderBuilder(checkpoint, config, interface, opset).build();
}

DataSet decoder_inputs(Checkpoint& checkpoint, const DecoderConfig& config, const DecoderInterface& interface,
                       const Tensor& ids, const std::vector<Tensor>& cache) {
  const int64_t past = cache.empty() ? 0 : cache[0].dims().at(2);
  const int64_t rows = ids.dims().at(0);
  const int64_t count = ids.dims().at(1);
  DataSet set{"", {{Tensor::filled(index_type, {rows, past + count}, 1), "attention_mask"}}};
  if (interface.takes_embeddings) {
    const Tensor table = checkpoint.take(token_table, {config.vocabulary, config.width});
    std::vector<Tensor> embedded;
    for (const int64_t id : ids.integers()) embedded.push_back(sliced(table, 0, id, 1));
    set.tensors.push_back({concatenated(embedded, 0).reshaped({rows, count, config.width}).loaded(), "inputs_embeds"});
  } else {
    set.tensors.push_back({ids, "input_ids"});
  }
  Ints positions(ids.count());
  for (int64_t i = 0; i < ids.count(); ++i) positions[i] = past + i % count;
  if (interface.takes_positions)
    set.tensors.push_back({Tensor::from_integers(index_type, ids.dims(), positions), "position_ids"});
  for (size_t i = 0; i < 2 * config.windows.size(); ++i) {
    set.tensors.push_back(
        {cache.empty() ? Tensor::filled(fp32, {rows, config.kv_heads, 0, config.head_size}, 0) : cache.at(i),
         in_layer(past_names[i % 2], i / 2)});
  }
  return set;
}

int64_t telling_cache_length(const DecoderConfig& config) {
  constexpr int64_t longest = 256;
  int64_t length = 9;
  for (const int64_t reach : {std::ranges::max(config.windows), config.rope.short_length}) {
    if (reach < longest) length = std::max(length, reach + 2);
  }
  return std::min(length, config.rope.context - 1);
}

}  // namespace onnxsmith
