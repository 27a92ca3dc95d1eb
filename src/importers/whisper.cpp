#include "importers/whisper.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "importers/network_builder.h"
#include "ops/private_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using whisper::cache_name;

constexpr ElementType fp32 = ElementType::Float;
constexpr const char* batch = "batch_size";
constexpr const char* sequence = "sequence_length";

Signature cache_of(const WhisperConfig& config, const std::string& name, const std::string& length) {
  const int64_t heads = config.decoder.heads;
  return {name, fp32, {batch, std::to_string(heads), length, std::to_string(config.width / heads)}};
}

Signature cross_cache_of(const WhisperConfig& config, const std::string& name) {
  return cache_of(config, name, std::to_string(WhisperConfig::positions));
}

/// The parts that the encoder's and the decoder's layers have in common.
class Layers {
 public:
  Layers(NetworkBuilder& net, const WhisperConfig& config, const WhisperConfig::Stack& stack)
      : net_(net), config_(config), stack_(stack) {}

  Value* norm(const std::string& module, Value* x) {
    constexpr float epsilon = 1e-5F;
    return net_.layer_norm(module, x, config_.width, epsilon);
  }

  /// Only the keys have no bias.
  NetworkBuilder::Linear projection(const std::string& module) {
    return net_.linear(module, config_.width, config_.width, !module.ends_with("k_proj"));
  }

  Values queries_keys_and_values(const std::string& module, Value* x) {
    std::vector parts{projection(module + ".q_proj"), projection(module + ".k_proj"), projection(module + ".v_proj")};
    parts[1].bias = Tensor::filled(fp32, {config_.width}, 0);
    return net_.split(net_.apply(NetworkBuilder::joined(module + ".qkv_proj", parts), x), Ints(3, config_.width));
  }

  /// The result after its projection, and then the grown cache if `operands` have one.
  Values attend(const std::string& module, const Values& operands) {
    const int64_t head_size = config_.width / stack_.heads;
    Values outputs =
        net_.rewriter()
            .emit_node(op::attention, operands,
                       {Attribute::of_int("heads", stack_.heads), Attribute::of_int("kv_heads", stack_.heads),
                        Attribute::of_float("scale", static_cast<float>(1 / std::sqrt(head_size)))},
                       operands.size() > 3 ? 3 : 1)
            .outputs();
    outputs[0] = net_.apply(projection(module + ".out_proj"), NetworkBuilder::named(module, outputs[0]));
    return outputs;
  }

  Value* feed_forward(const std::string& layer, Value* x) {
    Value* inner = net_.apply(net_.linear(layer + "fc1", config_.width, stack_.inner_width, true),
                              norm(layer + "final_layer_norm", x));
    return net_.apply(net_.linear(layer + "fc2", stack_.inner_width, config_.width, true),
                      net_.activation(config_.activation, inner));
  }

 private:
  NetworkBuilder& net_;
  const WhisperConfig& config_;
  const WhisperConfig::Stack& stack_;
};

Value* convolve(NetworkBuilder& net, const std::string& module, Value* x, const Ints& channels, int64_t stride) {
  Value* weights = net.weight(module + ".weight", {channels[1], channels[0], 3});
  Value* y = net.ops()("Conv", {x, weights, net.weight(module + ".bias", {channels[1]})},
                       {Attribute::of_ints("pads", {1, 1}), Attribute::of_ints("strides", {stride})});
  return net.activation("gelu", NetworkBuilder::named(module, y));
}

std::vector<Signature> decoder_inputs_of(const WhisperConfig& config) {
  std::vector<Signature> inputs{{"input_ids", ElementType::Int32, {batch, sequence}}};
  for (int64_t i = 0; i < 2 * config.decoder.layers; ++i)
    inputs.push_back(cache_of(config, cache_name(whisper::past_self, i), "past_sequence_length"));
  for (int64_t i = 0; i < 2 * config.decoder.layers; ++i)
    inputs.push_back(cross_cache_of(config, cache_name(whisper::past_cross, i)));
  return inputs;
}

WhisperConfig::Stack read_stack(Settings& config, const std::string& side, int64_t width) {
  const WhisperConfig::Stack stack{config.count(side + "_layers"), config.count(side + "_attention_heads"),
                                   config.count(side + "_ffn_dim")};
  if (width % stack.heads != 0) config.refuse_key(side + "_attention_heads", "must divide d_model");
  return stack;
}

}  // namespace

std::string whisper::cache_name(const CacheNames& names, size_t index) {
  std::string name = names.at(index % 2);
  return name.replace(name.find("%d"), 2, std::to_string(index / 2));
}

bool is_whisper(Settings& config) { return config.word("model_type", "") == "whisper"; }

WhisperConfig read_whisper_config(Settings& config) {
  const Json& classes = config.value("architectures");
  if (!classes.empty() && classes != Json::array({"WhisperForConditionalGeneration"}) &&
      classes != Json::array({"WhisperModel"}))
    config.refuse_key("architectures", "of Whisper, onnxsmith imports only WhisperForConditionalGeneration");
  // transformers' own, since some of its releases leave those out of the file.
  config.assume(R"({"num_mel_bins": 80, "d_model": 384, "vocab_size": 51865, "max_target_positions": 448,
      "encoder_layers": 4, "encoder_attention_heads": 6, "encoder_ffn_dim": 1536,
      "decoder_layers": 4, "decoder_attention_heads": 6, "decoder_ffn_dim": 1536})");
  if (config.count("max_source_positions", WhisperConfig::positions) != WhisperConfig::positions)
    config.refuse_key("max_source_positions", "onnxruntime-genai takes only 1500, for sounds of 30 seconds");
  if (config.has("quantization_config"))
    config.refuse_key("quantization_config", "a checkpoint that is quantized already is not read; use the original");
  const int64_t width = config.count("d_model");
  WhisperConfig whisper{.mel_bins = config.count("num_mel_bins"),
                        .width = width,
                        .vocabulary = config.count("vocab_size"),
                        .context = config.count("max_target_positions"),
                        .encoder = read_stack(config, "encoder", width),
                        .decoder = read_stack(config, "decoder", width),
                        .activation = config.word("activation_function", "gelu"),
                        .ties_embeddings = config.flag("tie_word_embeddings", true)};
  if (!is_activation(whisper.activation)) config.refuse_unimplemented("activation_function");
  // These are for training, for other heads and for `generate`. transformers reads scale_embedding, and does not use
  // it.
  config.ignore({"apply_spec_augment",
                 "begin_suppress_tokens",
                 "classifier_proj_size",
                 "decoder_layerdrop",
                 "encoder_layerdrop",
                 "forced_decoder_ids",
                 "init_std",
                 "is_encoder_decoder",
                 "mask_feature_length",
                 "mask_feature_min_masks",
                 "mask_feature_prob",
                 "mask_time_length",
                 "mask_time_min_masks",
                 "mask_time_prob",
                 "max_length",
                 "median_filter_width",
                 "num_hidden_layers",
                 "scale_embedding",
                 "suppress_tokens",
                 "use_weighted_layer_sum"});
  return whisper;
}

Tensor mean_embedding(Checkpoint& checkpoint, const WhisperConfig& config) {
  const int64_t count = std::min<int64_t>(config.vocabulary, 1024);
  const Tensor table = checkpoint.take(whisper::token_table, {config.vocabulary, config.width});
  std::vector<double> mean(config.width);
  for (int64_t i = 0; i < count; ++i) {
    const std::vector<double> row = sliced(table, 0, i * config.vocabulary / count, 1).doubles();
    for (size_t column = 0; column < row.size(); ++column) mean[column] += row[column] / static_cast<double>(count);
  }
  return Tensor::from_doubles(fp32, {1, config.width}, mean);
}

Model build_whisper_encoder(Checkpoint& checkpoint, const WhisperConfig& config, int64_t opset) {
  constexpr int64_t positions = WhisperConfig::positions;
  const int64_t width = config.width;
  NetworkBuilder net(
      checkpoint,
      {{whisper::features_name, fp32, {batch, std::to_string(config.mel_bins), std::to_string(2 * positions)}}}, opset);
  const Builder& b = net.ops();
  Layers layers(net, config, config.encoder);
  Value* x = convolve(net, "model.encoder.conv1", net.input(whisper::features_name), {config.mel_bins, width}, 1);
  x = b.transpose(convolve(net, "model.encoder.conv2", x, {width, width}, 2), {0, 2, 1});
  x = b("Add", {x, net.weight("model.encoder.embed_positions.weight", {positions, width})});
  for (int64_t i = 0; i < config.encoder.layers; ++i) {
    const std::string layer = text("model.encoder.layers.{}.", i);
    const Values operands =
        layers.queries_keys_and_values(layer + "self_attn", layers.norm(layer + "self_attn_layer_norm", x));
    x = b("Add", {x, layers.attend(layer + "self_attn", operands)[0]});
    x = b("Add", {x, layers.feed_forward(layer, x)});
  }
  x = layers.norm("model.encoder.layer_norm", x);
  net.add_output({whisper::hidden_name, fp32, {batch, std::to_string(positions), std::to_string(width)}}, x);
  const int64_t heads = config.decoder.heads;
  for (int64_t i = 0; i < 2 * config.decoder.layers; ++i) {
    const std::string module = text("model.decoder.layers.{}.encoder_attn.{}_proj", i / 2, "kv"[i % 2]);
    Value* by_head = b.reshape(net.apply(layers.projection(module), x), {0, 0, heads, width / heads});
    net.add_output(cross_cache_of(config, cache_name(whisper::present_cross, i)), b.transpose(by_head, {0, 2, 1, 3}));
  }
  return net.finish();
}

Model build_whisper_decoder(Checkpoint& checkpoint, const WhisperConfig& config, int64_t opset) {
  NetworkBuilder net(checkpoint, decoder_inputs_of(config), opset);
  const Builder& b = net.ops();
  Layers layers(net, config, config.decoder);
  const auto cached = [&](const whisper::CacheNames& names, int64_t layer) {
    return Values{net.input(cache_name(names, 2 * layer)), net.input(cache_name(names, 2 * layer + 1))};
  };
  const auto rows_plus_mean = [&](const std::string& name, int64_t count, double factor) {
    const Tensor rows = checkpoint.take(name, {count, config.width});
    return net.constant(name, config.table_mean
                                  ? plus_product(rows, Tensor::filled(fp32, {count, 1}, factor), *config.table_mean)
                                  : rows);
  };
  Value* table = rows_plus_mean(whisper::token_table, config.vocabulary, -1);
  Value* x = NetworkBuilder::named("model.decoder.embed_tokens", b("Gather", {table, net.input("input_ids")}));
  Value* past = b.size(cached(whisper::past_self, 0)[0], 2);
  Value* total = b("Add", {past, b.size(x, 1)});
  Value* places = b("Range", {past, total, b.integer(1)});
  Value* position_table = rows_plus_mean("model.decoder.embed_positions.weight", config.context, 1);
  x = b("Add", {x, NetworkBuilder::named("model.decoder.embed_positions", b("Gather", {position_table, places}))});
  Value* visible = b("LessOrEqual", {b.range(total), b.unsqueeze(places, {0, 1, 3})});
  Value* causal = b("Where", {visible, b.number(x, 0), b.number(x, std::numeric_limits<float>::lowest())});
  Values caches;
  for (int64_t i = 0; i < config.decoder.layers; ++i) {
    const std::string layer = text("model.decoder.layers.{}.", i);
    Values own = layers.queries_keys_and_values(layer + "self_attn", layers.norm(layer + "self_attn_layer_norm", x));
    own.push_back(causal);
    own.append_range(cached(whisper::past_self, i));
    own = layers.attend(layer + "self_attn", own);
    caches.append_range(std::span(own).subspan(1));
    x = b("Add", {x, own[0]});
    Values cross{
        net.apply(layers.projection(layer + "encoder_attn.q_proj"), layers.norm(layer + "encoder_attn_layer_norm", x))};
    cross.append_range(cached(whisper::past_cross, i));
    x = b("Add", {x, layers.attend(layer + "encoder_attn", cross)[0]});
    x = b("Add", {x, layers.feed_forward(layer, x)});
  }
  x = layers.norm("model.decoder.layer_norm", x);
  const auto head = net.linear("proj_out", config.width, config.vocabulary, false);
  Value* logits = checkpoint.are_tied(whisper::token_table, whisper::token_head)
                      ? NetworkBuilder::named(head.module, b("MatMul", {x, b.transpose(table, {1, 0})}))
                      : net.apply(head, x);
  if (config.table_mean) {
    Value* terms = b("Mul", {x, net.constant("model.decoder.embed_tokens.mean", *config.table_mean)});
    logits = b("Add", {logits, b("ReduceSum", {terms, b.ints({-1})})});
  }
  net.add_output({"logits", fp32, {batch, sequence, std::to_string(config.vocabulary)}}, logits);
  for (size_t i = 0; i < caches.size(); ++i)
    net.add_output(cache_of(config, cache_name(whisper::present_self, i), "total_sequence_length"), caches[i]);
  return net.finish();
}

}  // namespace onnxsmith
