#include "importers/decoder.h"

#include <algorithm>

#include "base/text.h"
#include "importers/parts/padding.h"
#include "importers/parts/rotary.h"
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
    Value* mask = net_.input("attention_mask");
    Value* x = net_.input(interface_.takes_embeddings ? "inputs_embeds" : "input_ids");
    if (interface_.pad_token) x = refusing_unmasked_padding(b_, x, mask, *interface_.pad_token);
    const auto padding = interface_.compacts_cache && interface_.is_for_cpu
                             ? sorted_padding(net_.rewriter(), x, mask)
                             : counted_padding(b_, x, mask, interface_.compacts_cache);
    x = interface_.takes_embeddings ? padding->to_front(x, config_.width) : embeddings(padding->to_front(x, 0));
    x = net_.times(x, config_.input_scale);
    Value* positions = interface_.takes_positions ? padding->to_front(net_.input("position_ids"), 0) : nullptr;
    Rotary rotary(net_, config_, x, mask, positions ? b_.cast(positions, index_type) : nullptr);
    Values caches;
    for (int64_t i = 0; i < std::ssize(config_.windows); ++i) {
      DecoderLayer::Context context{net_.input(in_layer(past_names[0], i)), net_.input(in_layer(past_names[1], i)),
                                    mask};
      rotary.add_to(context, config_.rotations[i]);
      DecoderLayer layer(net_, config_, i, context);
      x = config_.layer(layer, x);
      caches.append_range(layer.cache());
    }
    x = emit_norm(net_, config_.norm, config_.final_norm, x, config_.width);
    Value* states = padding->back(x, config_.width);
    if (interface_.gives_logits) {
      const bool is_pruned = interface_.gives_last_logits_only;
      net_.add_output({"logits", fp32, {batch, is_pruned ? "1" : sequence, std::to_string(config_.vocabulary)}},
                      logits(is_pruned ? padding->last_tokens(x, config_.width) : states));
    }
    if (interface_.gives_hidden_states)
      net_.add_output({"hidden_states", fp32, {batch, sequence, std::to_string(config_.width)}}, states);
    for (size_t i = 0; i < caches.size(); ++i)
      net_.add_output(cache_of(config_, in_layer(present_names[i % 2], i / 2), "total_sequence_length"), caches[i]);
    return net_.finish();
  }

 private:
  Value* table() {
    if (table_ == nullptr) table_ = net_.weight(token_table, {config_.vocabulary, config_.width});
    return table_;
  }

  Value* embeddings(Value* ids) {
    return net_.times(net_.named("model.embed_tokens", b_("Gather", {table(), ids})), config_.table_scale);
  }

  Value* logits(Value* x) {
    const auto head = net_.linear("lm_head", config_.width, config_.vocabulary, config_.has_head_bias);
    x = net_.times(x, config_.logit_scale);
    if (interface_.takes_embeddings || !checkpoint_.are_tied(token_table, token_head)) {
      x = net_.apply(head, x);
    } else {
      x = net_.named("lm_head", b_("MatMul", {x, b_.transpose(table(), {1, 0})}));
      if (head.bias) x = b_("Add", {x, net_.constant("lm_head.bias", *head.bias)});
    }
    const float cap = config_.logit_softcap;
    return cap == 0 ? x : net_.times(b_("Tanh", {net_.times(x, 1 / cap)}), cap);
  }

  Checkpoint& checkpoint_;
  const DecoderConfig& config_;
  const DecoderInterface& interface_;
  NetworkBuilder net_;
  const Builder& b_;
  Value* table_ = nullptr;
};

}  // namespace

std::string usual_name(std::string name) {
  for (const std::string_view wrapper : {"model.language_model.", "language_model."}) {
    if (name.starts_with(wrapper)) name.erase(0, wrapper.size());
  }
  const auto starts_it = [&](const char* module) { return name.starts_with(module); };
  const bool is_bare = std::ranges::any_of(
      std::array{"embed_tokens.", "layers.", "norm.", "final_layernorm.", "vision_tower.", "multi_modal_projector."},
      starts_it);
  return is_bare ? "model." + name : name;
}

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
    for (const int64_t id : ids.integers())
      embedded.push_back(scaled(sliced(table, 0, id, 1), {config.table_scale}, 1));
    set.tensors.push_back({concatenated(embedded, 0).reshaped({rows, count, config.width}).loaded(), "inputs_embeds"});
  } else {
    // None of these prompts is padded, whatever token it happens to start with.
    Ints tokens = ids.integers();
    for (int64_t row = 0; rows > 1 && count > 1 && row < rows; ++row) {
      if (int64_t& first = tokens[row * count]; first == interface.pad_token) first = (first + 1) % config.vocabulary;
    }
    set.tensors.push_back({Tensor::from_integers(index_type, ids.dims(), tokens), "input_ids"});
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
