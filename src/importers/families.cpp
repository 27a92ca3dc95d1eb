#include "importers/families.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "importers/network_builder.h"

namespace onnxsmith {
namespace {

using Biases = Family::Biases;
using Window = Family::Window;

constexpr auto families = std::to_array<Family>({
    {.architecture = "LlamaForCausalLM",
     .model_type = "llama",
     .runtime_type = "llama",
     .biases = Biases::AsConfigured,
     .context = 2048},
    {.architecture = "MistralForCausalLM",
     .model_type = "mistral",
     .runtime_type = "mistral",
     .window = Window::AllLayers,
     .context = 131072,
     .kv_heads = 8,
     .sliding_window = 4096},
    {.architecture = "Qwen2ForCausalLM",
     .model_type = "qwen2",
     .runtime_type = "qwen2",
     .biases = Biases::QueryKeyValue,
     .window = Window::ChosenLayers,
     .context = 32768,
     .kv_heads = 32,
     .sliding_window = 4096},
    {.architecture = "Qwen3ForCausalLM",
     .model_type = "qwen3",
     .runtime_type = "qwen3",
     .biases = Biases::AsConfigured,
     .window = Window::ChosenLayers,
     .normalizes_heads = true,
     .context = 32768,
     .kv_heads = 32,
     .head_size = 128,
     .sliding_window = 4096},
    {.architecture = "Phi3ForCausalLM",
     .model_type = "phi3",
     .runtime_type = "phi3",
     .window = Window::AllLayers,
     .packs_projections = true,
     .end_of_turn = "<|end|>",
     .epsilon = 1e-5,
     .context = 4096},
    {.architecture = "Phi3VForCausalLM",
     .model_type = "phi3_v",
     .runtime_type = "phi3v",
     .window = Window::AllLayers,
     .packs_projections = true,
     .has_vision = true,
     .end_of_turn = "<|end|>",
     .epsilon = 1e-5,
     .context = 4096},
});

/// Keys of related architectures, which a checkpoint with code of its own may bring into one of ours.
void refuse_variations(Settings& config) {
  for (const char* key : {"quantization_config", "quantization", "compression_config"}) {
    if (!config.value(key).empty())
      config.refuse_key(key, "a checkpoint that is quantized already is not read; use the original");
  }
  constexpr std::array switches{"alibi",
                                "attention_chunk_size",
                                "attention_multiplier",
                                "attn_logit_softcapping",
                                "blocksparse_block_size",
                                "clip_qkv",
                                "dual_chunk_attention_config",
                                "final_logit_softcapping",
                                "lm_head_bias",
                                "mup_width_multiplier",
                                "n_routed_experts",
                                "no_rope_layers",
                                "num_experts",
                                "num_experts_per_tok",
                                "num_local_experts",
                                "parallel_attn",
                                "per_layer_config",
                                "qk_layernorm",
                                "query_pre_attn_scalar",
                                "rope_interleaved",
                                "rope_traditional",
                                "scale_depth",
                                "sliding_window_pattern",
                                "use_bidirectional_attention",
                                "use_parallel_residual",
                                "use_qk_norm",
                                "use_logn_attn"};
  for (const char* key : switches) {
    if (const Json& value = config.value(key); !value.empty() && value != false && value != 0)
      config.refuse_unimplemented(key);
  }
  for (const char* key :
       {"embedding_multiplier", "logit_scale", "logits_scaling", "residual_multiplier", "rope_ratio", "scale_emb"}) {
    if (config.has(key) && config.value(key) != 1) config.refuse_unimplemented(key);
  }
  config.expect("is_causal", true);
}

Ints windows_of(Settings& config, const Family& family, int64_t layers, int64_t context) {
  int64_t size = config.mentions("sliding_window") ? std::max<int64_t>(config.integer("sliding_window", 0), 0)
                                                   : family.sliding_window;
  const bool is_chosen = family.window == Window::ChosenLayers;
  if (family.window == Window::None || size >= context || (is_chosen && !config.flag("use_sliding_window", false)))
    size = 0;
  const int64_t first = config.integer("max_window_layers", 28);
  const Json& types = config.value("layer_types");
  if (!types.is_null() && (!types.is_array() || std::ssize(types) < layers))
    config.refuse_key("layer_types", "must list each layer");
  Ints windows;
  for (int64_t i = 0; i < layers; ++i) {
    const bool slides = types.is_null() ? !is_chosen || i >= first : types[i] == "sliding_attention";
    const bool is_implemented =
        types.is_null() || (slides ? family.window != Window::None
                                   : types[i] == "full_attention" && (!family.packs_projections || size == 0));
    if (!is_implemented) config.refuse_unimplemented("layer_types");
    windows.push_back(slides ? size : 0);
  }
  return windows;
}

/// Than the last release of transformers whose models the families were compared with.
bool is_saved_by_newer_release(Settings& config) {
  constexpr std::pair<int64_t, int64_t> compared{5, 27};
  const auto parts = split(config.word("transformers_version", ""), ".");
  return parts.size() > 1 &&
         std::pair(parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(0)) > compared;
}

}  // namespace

Family family_of(Settings& config) {
  const Json& listed = config.value("architectures");
  const std::string name = listed.is_array() && !listed.empty() && listed[0].is_string() ? listed[0] : "";
  const std::string type = config.word("model_type", "");
  if (name.empty() && type.empty()) config.refuse_key("model_type", "must name the kind of model");
  const auto all = [](std::string_view Family::* field) {
    std::vector<std::string> names;
    for (const Family& family : families) names.emplace_back(family.*field);
    return join(names, ", ");
  };
  const auto* by_class = std::ranges::find(families, name, &Family::architecture);
  // Another class may have another head, or code of its own.
  const bool is_usual = name.empty() || by_class != families.end() ||
                        (name.ends_with("ForCausalLM") && !type.empty() && !config.has("auto_map"));
  if (!is_usual)
    throw FileError(config.file(), text("the architecture '{}' is not one that onnxsmith imports: {}", name,
                                        all(&Family::architecture)));
  const auto* family = type.empty() ? by_class : std::ranges::find(families, type, &Family::model_type);
  if (family == families.end())
    config.refuse_key("model_type", text("onnxsmith imports only {}", all(&Family::model_type)));
  return *family;
}

DecoderConfig read_decoder_config(Settings& config) {
  constexpr int64_t most_layers = 4096;
  constexpr int64_t longest_context = int64_t{1} << 24U;
  constexpr int64_t widest_head = 1 << 16;
  DecoderConfig decoder{family_of(config)};
  const Family& family = decoder.family;
  refuse_variations(config);
  decoder.vocabulary = config.count("vocab_size");
  decoder.width = config.count("hidden_size");
  decoder.inner_width = config.count("intermediate_size");
  decoder.heads = config.count("num_attention_heads");
  const bool has_own_default = family.kv_heads > 0 && !config.mentions("num_key_value_heads");
  decoder.kv_heads = config.count("num_key_value_heads", has_own_default ? family.kv_heads : decoder.heads);
  if (decoder.heads % decoder.kv_heads != 0)
    config.refuse_key("num_key_value_heads", "must divide num_attention_heads");
  decoder.head_size = config.count("head_dim", family.head_size > 0 ? family.head_size : decoder.width / decoder.heads);
  if (decoder.head_size > widest_head) config.refuse_key("head_dim", text("must be at most {}", widest_head));
  decoder.epsilon = static_cast<float>(config.real("rms_norm_eps", family.epsilon));
  decoder.activation = config.word("hidden_act", "silu");
  if (!is_activation(decoder.activation)) config.refuse_unimplemented("hidden_act");
  const bool is_configured = family.biases == Biases::AsConfigured;
  if (family.biases == Biases::None) config.expect("attention_bias", false);
  if (!is_configured) config.expect("mlp_bias", false);
  decoder.has_output_bias = config.flag("attention_bias", false) && is_configured;
  decoder.has_attention_bias = decoder.has_output_bias || family.biases == Biases::QueryKeyValue;
  decoder.has_mlp_bias = config.flag("mlp_bias", false);
  decoder.ties_embeddings = config.flag("tie_word_embeddings", false);
  decoder.rope = read_rope(config, decoder.head_size, config.count("max_position_embeddings", family.context),
                           family.packs_projections);
  if (decoder.rope.context > longest_context)
    config.refuse_key("max_position_embeddings", text("must be at most {}", longest_context));
  const int64_t layers = config.count("num_hidden_layers");
  if (layers > most_layers) config.refuse_key("num_hidden_layers", text("must be at most {}", most_layers));
  decoder.windows = windows_of(config, family, layers, decoder.rope.context);
  return decoder;
}

std::vector<std::string> unknown_keys(Settings& config) {
  config.ignore({"auto_map", "dtype", "torch_dtype", "initializer_range", "pretraining_tp", "use_cache",
                 "is_llama_config", "transformers.js_config", "id2label", "label2id", "return_dict",
                 "use_sliding_window", "unsloth_fixed", "full_attn_mod", "interpolate_factor"});
  auto keys = config.unread();
  std::erase_if(keys, [](const std::string& key) {
    const auto ends_it = [&](const char* ending) { return key.ends_with(ending); };
    return key.starts_with('_') ||
           std::ranges::any_of(std::array{"_token_id", "_version", "dropout", "_pdrop"}, ends_it);
  });
  const char* reader = config.has("auto_map") ? "the model's own code" : "the transformers that saved it";
  if (!keys.empty() && (config.has("auto_map") || is_saved_by_newer_release(config)))
    config.refuse_key(keys[0],
                      text("onnxsmith does not read that key, and {} may; remove it if it changes nothing", reader));
  return keys;
}

}  // namespace onnxsmith
