#include "importers/gguf_config.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "importers/settings.h"

namespace onnxsmith {
namespace {

constexpr int64_t most_layers = 4096;

/// The keys under the architecture's name. An array with the same number for each layer counts as that number.
Settings keys_under(const Gguf& gguf, const std::string& prefix) {
  Json own = Json::object();
  for (const auto& [key, value] : gguf.values.items()) {
    if (key.starts_with(prefix)) own[key.substr(prefix.size())] = value;
  }
  for (const auto& [key, array] : gguf.arrays) {
    if (!key.starts_with(prefix) || array.size() == 0) continue;
    if (array.size() > most_layers) refuse("'{}' has {} items", key, array.size());
    if (key.ends_with("output_labels")) refuse("it holds a classifier, and no model that writes text");
    const std::vector<double> numbers = array.numbers();
    const bool is_uniform = std::ranges::count(numbers, numbers[0]) == std::ssize(numbers);
    own[key.substr(prefix.size())] = is_uniform && !key.ends_with("pattern") ? Json(numbers[0]) : Json(numbers);
  }
  return {own, gguf.files[0], prefix};
}

/// Fills `config` from `keys`, and from the tensors where the file says a thing in no other way.
class Translation {
 public:
  Translation(const Gguf& gguf, const std::string& architecture)
      : keys(keys_under(gguf, architecture + ".")), gguf_(gguf) {}

  Settings keys;
  Json config;

  bool has_tensor(const std::string& name) const { return gguf_.tensors.contains(name); }
  int64_t layers() const { return config["num_hidden_layers"]; }
  int64_t head_size() const { return config["head_dim"]; }

  void sizes() {
    if (!has_tensor("token_embd.weight")) refuse("it has no tensor 'token_embd.weight', so it is no whole model");
    config["vocab_size"] = gguf_.tensors.at("token_embd.weight").dims()[0];
    const int64_t width = keys.count("embedding_length");
    const int64_t heads = keys.count("attention.head_count");
    config.update({{"hidden_size", width},
                   {"intermediate_size", keys.count("feed_forward_length")},
                   {"num_hidden_layers", keys.count("block_count")},
                   {"num_attention_heads", heads},
                   {"num_key_value_heads", keys.count("attention.head_count_kv", heads)},
                   {"head_dim", keys.count("attention.key_length", std::max<int64_t>(width / heads, 1))},
                   {"max_position_embeddings", keys.count("context_length")},
                   {"tie_word_embeddings", !has_tensor("output.weight")}});
    if (layers() > most_layers) keys.refuse_key("block_count", text("must be at most {}", most_layers));
    keys.expect("attention.value_length", head_size());
    keys.expect("attention.causal", true);
    if (keys.integer("pooling_type", 0) > 0) keys.refuse_key("pooling_type", "import is for models that write text");
    keys.ignore({"vocab_size", "rope.scaling.finetuned"});
  }

  void rope(double usual_theta, bool may_be_partial) {
    config["rope_theta"] = keys.real("rope.freq_base", usual_theta);
    const int64_t rotated = keys.count("rope.dimension_count", head_size());
    if (!may_be_partial) keys.expect("rope.dimension_count", head_size());
    // transformers rounds the product down.
    const double share = static_cast<double>(rotated) / static_cast<double>(head_size());
    if (may_be_partial) config["partial_rotary_factor"] = std::min(std::nextafter(share, 2), std::max(share, 1.0));
    const std::string type = keys.word("rope.scaling.type", "linear");
    const double factor = is_zero("rope.scaling.factor") ? 1 : keys.real("rope.scaling.factor", old_factor());
    const int64_t trained = keys.count("rope.scaling.original_context_length", config["max_position_embeddings"]);
    if (has_tensor("rope_freqs.weight") || has_tensor("rope_factors_long.weight")) {
      if (factor != 1 && type != "none") keys.refuse_unimplemented("rope.scaling.factor");
      factors_by_pair(trained);
    } else if (type == "yarn") {
      yarn(factor, trained);
    } else if (type == "linear") {
      if (factor != 1) config["rope_scaling"] = {{"rope_type", "linear"}, {"factor", factor}};
    } else if (type != "none") {
      keys.refuse_unimplemented("rope.scaling.type");
    }
    if (!has_tensor("rope_factors_long.weight")) keys.expect("rope.scaling.attn_factor", 1);
  }

  void biases(const char* attention_key = "attention_bias", bool has_mlp_key = false) {
    config[attention_key] = has_tensor("blk.0.attn_q.bias") || has_tensor("blk.0.attn_qkv.bias");
    if (has_mlp_key) config["mlp_bias"] = has_tensor("blk.0.ffn_up.bias");
  }

  void experts(const char* count_key, const char* width_key) {
    config[count_key] = keys.count("expert_count");
    config["num_experts_per_tok"] = keys.count("expert_used_count");
    config[width_key] = keys.count("expert_feed_forward_length", config["intermediate_size"]);
  }

  /// Every layer has the window but the last of each `usual_period`, unless the file has a pattern.
  void windows(int64_t usual_size, int64_t usual_period) {
    const int64_t size = keys.integer("attention.sliding_window", usual_size);
    const char* key = "attention.sliding_window_pattern";
    const bool is_listed = keys.value(key).is_array();
    const std::vector<bool> listed = is_listed ? layer_flags(key) : std::vector<bool>{};
    const int64_t period = is_listed ? 1 : keys.count(key, usual_period);
    config["sliding_window"] = size > 0 ? Json(size) : config["max_position_embeddings"];
    for (int64_t i = 0; i < layers(); ++i) {
      const bool slides = size > 0 && (is_listed ? listed[i] : (i + 1) % period != 0);
      config["layer_types"].push_back(slides ? "sliding_attention" : "full_attention");
    }
  }

  std::vector<bool> layer_flags(const char* key) {
    const Json& list = keys.value(key);
    if (!list.is_array() || std::ssize(list) != layers()) keys.refuse_key(key, "must list each layer");
    std::vector<bool> flags;
    for (const Json& each : list) flags.push_back(each != 0);
    return flags;
  }

  bool is_zero(const char* key) { return keys.value(key) == 0; }

  /// llama.cpp takes 0 for "none".
  Json real_or_null(const char* key, const Json& fallback = {}) {
    return !keys.has(key) ? fallback : (is_zero(key) ? Json() : Json(keys.real(key)));
  }

 private:
  double old_factor() { return is_zero("rope.scale_linear") ? 1 : keys.real("rope.scale_linear", 1); }

  /// LongRoPE divides each pair's frequency by a factor of its own, which can express Llama 3's scaling too.
  void factors_by_pair(int64_t trained) {
    const auto factors = [&](const std::string& name) {
      if (!has_tensor(name) || gguf_.tensors.at(name).count() > head_size())
        refuse("the tensor '{}' is missing, or longer than a head", name);
      return gguf_.tensors.at(name).doubles();
    };
    const bool has_one_set = has_tensor("rope_freqs.weight");
    config["original_max_position_embeddings"] = has_one_set ? config["max_position_embeddings"] : Json(trained);
    config["rope_scaling"] = {
        {"rope_type", "longrope"},
        {"short_factor", factors(has_one_set ? "rope_freqs.weight" : "rope_factors_short.weight")},
        {"long_factor", factors(has_one_set ? "rope_freqs.weight" : "rope_factors_long.weight")},
        {"attention_factor", keys.real("rope.scaling.attn_factor", 1)}};
  }

  void yarn(double factor, int64_t trained) {
    Json& scaling = config["rope_scaling"];
    scaling = {{"rope_type", "yarn"},
               {"factor", factor},
               {"original_max_position_embeddings", trained},
               {"beta_fast", keys.real("rope.scaling.yarn_beta_fast", 32)},
               {"beta_slow", keys.real("rope.scaling.yarn_beta_slow", 1)}};
    if (keys.has("rope.scaling.yarn_truncate")) scaling["truncate"] = keys.flag("rope.scaling.yarn_truncate", true);
    if (const Json gain = real_or_null("rope.scaling.yarn_attn_factor"); !gain.is_null())
      scaling["attention_factor"] = gain;
    if (const Json weight = real_or_null("rope.scaling.yarn_log_multiplier"); !weight.is_null())
      scaling.update({{"mscale", 1}, {"mscale_all_dim", weight}});
    keys.expect("rope.scaling.yarn_ext_factor", 1);
  }

  const Gguf& gguf_;
};

void llama(Translation& t) {
  if (t.keys.integer("expert_count", 0) == 0) return t.biases("attention_bias", true);
  t.config["model_type"] = "mixtral";
  t.experts("num_local_experts", "intermediate_size");
}

void mistral3(Translation& t) {
  const Json growth = t.real_or_null("attention.temperature_scale");
  if (growth.is_null()) return;
  if (!t.config.contains("rope_scaling")) t.keys.refuse_unimplemented("attention.temperature_scale");
  t.config["model_type"] = "ministral3";
  t.config["rope_scaling"]["llama_4_scaling_beta"] = growth;
}

void qwen3_moe(Translation& t) {
  t.biases();
  t.experts("num_experts", "moe_intermediate_size");
  t.config["norm_topk_prob"] = t.keys.flag("expert_weights_norm", true);
  // Some converters write this for a shared expert that is not there.
  t.keys.ignore({"expert_shared_feed_forward_length"});
}

void phi3(Translation& t) {
  const int64_t window = t.keys.integer("attention.sliding_window", 0);
  t.config["sliding_window"] = window > 0 ? Json(window) : Json();
}

/// The files lack the scale of the scores. It is another only in the largest models, which have `layers_of_27b`.
void gemma2_or_3(Translation& t, int64_t layers_of_27b, const Json& usual_cap) {
  const int64_t width = t.config["hidden_size"];
  const int64_t heads = t.config["num_attention_heads"];
  t.config["query_pre_attn_scalar"] = t.layers() == layers_of_27b ? width / heads : t.head_size();
  if (t.keys.has("attention.scale")) t.config["query_pre_attn_scalar"] = std::pow(t.keys.real("attention.scale"), -2);
  t.config["final_logit_softcapping"] = t.real_or_null("final_logit_softcapping", usual_cap);
}

void gemma2(Translation& t) {
  gemma2_or_3(t, 46, 30);
  t.config["attn_logit_softcapping"] = t.real_or_null("attn_logit_softcapping", 50);
  t.windows(4096, 2);
  t.keys.expect("rope.freq_base_swa", t.config["rope_theta"]);
}

void gemma3(Translation& t) {
  gemma2_or_3(t, 62, nullptr);
  t.windows(0, 6);
  t.config["rope_local_base_freq"] = t.keys.real("rope.freq_base_swa", 10000);
}

void granite(Translation& t) {
  t.biases("attention_bias", true);
  t.config.update({{"attention_multiplier", t.real_or_null("attention.scale")},
                   {"embedding_multiplier", t.real_or_null("embedding_scale")},
                   {"residual_multiplier", t.real_or_null("residual_scale")},
                   {"logits_scaling", t.real_or_null("logit_scale")}});
  if (t.config["attention_multiplier"].is_null()) t.config["attention_multiplier"] = 1 / std::sqrt(t.head_size());
  // Here it says whether there is any rotation.
  t.keys.expect("rope.scaling.finetuned", true);
  // Granite 4 has these keys even without Mamba layers and experts, whose tensors would be refused.
  t.keys.ignore({"expert_shared_feed_forward_length", "ssm.conv_kernel", "ssm.group_count", "ssm.inner_size",
                 "ssm.state_size", "ssm.time_step_rank"});
}

void smollm3(Translation& t) {
  t.biases("attention_bias", true);
  if (!t.keys.has("attention.rope_pattern")) return;
  for (const bool rotates : t.layer_flags("attention.rope_pattern"))
    t.config["no_rope_layers"].push_back(rotates ? 1 : 0);
}

void gpt_oss(Translation& t) {
  t.biases();
  t.experts("num_local_experts", "intermediate_size");
  t.windows(128, 2);
  t.keys.expect("rope.freq_base_swa", t.config["rope_theta"]);
  // Older files cannot say so.
  Json& scaling = t.config["rope_scaling"];
  if (scaling.contains("beta_fast") && !scaling.contains("truncate")) scaling["truncate"] = false;
}

struct Architecture {
  std::string_view name;
  std::string_view model_type;
  void (*translate)(Translation&);
};

constexpr auto architectures = std::to_array<Architecture>({
    {"ernie4_5", "ernie4_5", [](Translation& t) { t.biases("use_bias"); }},
    {"gemma", "gemma", [](Translation& t) { t.biases(); }},
    {"gemma2", "gemma2", gemma2},
    {"gemma3", "gemma3_text", gemma3},
    {"gpt-oss", "gpt_oss", gpt_oss},
    {"granite", "granite", granite},
    {"llama", "llama", llama},
    {"mistral3", "llama", mistral3},
    {"olmo2", "olmo2", [](Translation& t) { t.biases(); }},
    {"phi2", "phi", [](Translation& t) { t.config["layer_norm_eps"] = t.keys.real("attention.layer_norm_epsilon"); }},
    {"phi3", "phi3", phi3},
    {"qwen2", "qwen2", [](Translation&) {}},
    {"qwen3", "qwen3", [](Translation& t) { t.biases(); }},
    {"qwen3moe", "qwen3_moe", qwen3_moe},
    {"smollm3", "smollm3", smollm3},
});

const Architecture& architecture_of(const Gguf& gguf) {
  Settings all(gguf.values, gguf.files[0]);
  if (all.word("general.type", "model") != "model")
    all.refuse_key("general.type", "import takes the file of a language model");
  const auto* found = std::ranges::find(architectures, all.word("general.architecture", ""), &Architecture::name);
  if (found != architectures.end()) return *found;
  std::vector<std::string> names;
  for (const Architecture& each : architectures) names.emplace_back(each.name);
  all.refuse_key("general.architecture", text("onnxsmith imports only {}", join(names, ", ")));
}

}  // namespace

Json config_of(const Gguf& gguf) {
  const Architecture& architecture = architecture_of(gguf);
  Translation t(gguf, std::string(architecture.name));
  t.config["model_type"] = architecture.model_type;
  t.sizes();
  if (architecture.name != "phi2") t.config["rms_norm_eps"] = t.keys.real("attention.layer_norm_rms_epsilon");
  t.rope(architecture.name == "gemma3" ? 1e6 : 1e4, architecture.name.starts_with("phi"));
  architecture.translate(t);
  for (const std::string& key : t.keys.unread()) {
    if (!t.is_zero(key.c_str()))
      t.keys.refuse_key(key, "onnxsmith does not read that key, and it may change what the model computes");
  }
  return t.config;
}

}  // namespace onnxsmith
