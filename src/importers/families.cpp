#include "importers/families.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace onnxsmith {

// The family NAME_family, which a file in families/ defines.
#define FAMILY(name)                   \
  [] {                                 \
    extern const Family name##_family; \
    return name##_family;              \
  }()

static const std::vector<Family>& families() {
  static const std::vector all{
      FAMILY(llama),       FAMILY(mistral), FAMILY(ministral), FAMILY(ministral3), FAMILY(mixtral),
      FAMILY(qwen2),       FAMILY(qwen3),   FAMILY(qwen3_moe), FAMILY(phi),        FAMILY(phi3),
      FAMILY(phi3_vision), FAMILY(gemma),   FAMILY(gemma2),    FAMILY(gemma3),     FAMILY(granite),
      FAMILY(granite4),    FAMILY(smollm3), FAMILY(olmo2),     FAMILY(ernie4_5),   FAMILY(gpt_oss),
  };
  return all;
}

namespace {

/// Keys of related architectures, which a checkpoint with code of its own may bring into one of ours. They count where
/// the family has not read them.
void refuse_variations(Settings& config) {
  const std::vector<std::string> unread = config.unread();
  const auto is_unread = [&](const char* key) { return std::ranges::contains(unread, key); };
  for (const char* key : {"quantization_config", "quantization", "compression_config"}) {
    if (is_unread(key)) config.refuse_key(key, "a checkpoint that is quantized already is not read; use the original");
  }
  constexpr std::array switches{"alibi",
                                "attention_bias",
                                "attention_chunk_size",
                                "attention_multiplier",
                                "attn_logit_softcapping",
                                "blocksparse_block_size",
                                "clip_qkv",
                                "dual_chunk_attention_config",
                                "final_logit_softcapping",
                                "lm_head_bias",
                                "mlp_bias",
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
    if (is_unread(key) && config.value(key) != 0) config.refuse_unimplemented(key);
  }
  for (const char* key :
       {"embedding_multiplier", "logit_scale", "logits_scaling", "residual_multiplier", "rope_ratio", "scale_emb"}) {
    if (is_unread(key) && config.value(key) != 1) config.refuse_unimplemented(key);
  }
  const auto is_full = [](const Json& type) { return type == "full_attention" || type == "attention"; };
  if (is_unread("layer_types") && !std::ranges::all_of(config.value("layer_types"), is_full))
    config.refuse_unimplemented("layer_types");
  config.expect("is_causal", true);
}

/// Than the last release of transformers whose models the families were compared with.
bool is_saved_by_newer_release(Settings& config) {
  constexpr std::pair<int64_t, int64_t> compared{5, 27};
  const auto parts = split(config.word("transformers_version", ""), ".");
  return parts.size() > 1 &&
         std::pair(parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(0)) > compared;
}

}  // namespace

std::optional<Settings> wrapped_text_config(Settings& config) {
  const std::string type = config.word("model_type", "");
  const auto family = std::ranges::find(families(), type, &Family::wrapper_type);
  if (type.empty() || family == families().end()) return std::nullopt;
  Settings inner = config.section("text_config");
  Json inherited{{"model_type", family->model_type}};
  for (const char* key :
       {"auto_map", "bos_token_id", "eos_token_id", "pad_token_id", "quantization_config", "transformers_version"}) {
    if (config.has(key)) inherited[key] = config.value(key);
  }
  for (const auto& [key, value] : inherited.items()) {
    if (key != "model_type" || !inner.has(key)) inner.set(key, value);
  }
  // The head belongs to the outer model.
  inner.set("tie_word_embeddings", config.flag("tie_word_embeddings", inner.flag("tie_word_embeddings", true)));
  inner.set("architectures", nullptr);
  return inner;
}

Family family_of(Settings& config) {
  const Json& listed = config.value("architectures");
  const std::string name = listed.is_array() && !listed.empty() && listed[0].is_string() ? listed[0] : "";
  const std::string type = config.word("model_type", "");
  if (name.empty() && type.empty()) config.refuse_key("model_type", "must name the kind of model");
  const auto all = [](std::string_view Family::* field) {
    std::vector<std::string> names;
    for (const Family& family : families()) names.emplace_back(family.*field);
    return join(names, ", ");
  };
  const auto by_class = std::ranges::find_if(families(), [&](const Family& each) {
    const std::string_view stem = each.architecture.substr(0, each.architecture.rfind("ForCausalLM"));
    return name == each.architecture || name == text("{}Model", stem) || name == text("{}TextModel", stem);
  });
  // Another class may have another head, or code of its own.
  const bool is_usual = name.empty() || by_class != families().end() ||
                        (name.ends_with("ForCausalLM") && !type.empty() && !config.has("auto_map"));
  if (!is_usual)
    throw FileError(config.file(), text("the architecture '{}' is not one that onnxsmith imports: {}", name,
                                        all(&Family::architecture)));
  const auto family = type.empty() ? by_class : std::ranges::find(families(), type, &Family::model_type);
  if (family == families().end())
    config.refuse_key("model_type", text("onnxsmith imports only {}", all(&Family::model_type)));
  return *family;
}

DecoderConfig read_decoder_config(Settings& config) {
  const Family family = family_of(config);
  DecoderConfig decoder = family.read(config);
  decoder.family = family;
  refuse_variations(config);
  return decoder;
}

std::vector<std::string> unknown_keys(Settings& config) {
  config.ignore({"auto_map", "dtype", "torch_dtype", "initializer_range", "pretraining_tp", "use_cache",
                 "is_llama_config", "transformers.js_config", "id2label", "label2id", "return_dict",
                 "use_sliding_window", "sliding_window", "max_window_layers", "unsloth_fixed", "full_attn_mod",
                 "interpolate_factor"});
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
