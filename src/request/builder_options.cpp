#include "request/builder_options.h"

#include <ranges>

#include "base/error.h"
#include "base/system.h"
#include "passes/surgery/assignment.h"
#include "request/builder_json.h"

namespace onnxsmith {
namespace {

/// A key of --extra_options that is one of our options.
struct Twin {
  std::string_view name;
  Key<> own;
};
constexpr auto twins = std::to_array<Twin>({
    {"accuracy_level", "accuracy_level"},
    {"adapter_path", "lora"},
    {"algo_config", "quant_method"},
    {"block_size", "block_size"},
    {"config_only", "config_only"},
    {"enable_cuda_graph", "enable_cuda_graph"},
    {"exclude_embeds", "exclude_embeds"},
    {"exclude_lm_head", "exclude_lm_head"},
    {"filename", "filename"},
    {"include_hidden_states", "include_hidden_states"},
    {"is_symmetric", "symmetric"},
    {"nodes_to_exclude", "exclude"},
    {"num_hidden_layers", "num_hidden_layers"},
    {"op_types_to_quantize", "op_types_to_quantize"},
    {"prune_lm_head", "prune_lm_head"},
    {"use_qdq", "quant_format"},
});

/// These are read by their names below.
const Words other_keys{"disable_qkv_fusion",
                       "fuse_qkv",
                       "enable_cuda_fpa_intb_gemm",
                       "enable_dml_graph",
                       "hf_token",
                       "matmul_mixed_precision",
                       "moe_quant_type",
                       "shared_embeddings",
                       "use_8bits_moe",
                       "use_cuda_bf16",
                       "use_device_allocator_for_initializers",
                       "use_webgpu_fp32"};

/// They choose among forms that give the same numbers, or tune something that is never made here.
const Words without_effect{"dflash2_fuse_gate_up",
                           "dflash2_fuse_qkv",
                           "dflash2_num_draft_tokens",
                           "dflash2_precision",
                           "dspark_num_draft_tokens",
                           "dspark_top_k",
                           "enable_webgpu_graph",
                           "exclude_mtp",
                           "fuse_mlp_gate_up",
                           "fuse_qk_norm_gqa",
                           "gpu_utilization_factor",
                           "hf_remote",
                           "kv_cache_scale_file",
                           "linear_attn_op",
                           "matmulnbits_weights_prepacked",
                           "max_batch_size",
                           "max_draft_tokens",
                           "max_scheduled_tokens",
                           "mtp_quant_config",
                           "num_blocks",
                           "paged_block_size",
                           "paged_chunk_size",
                           "qmoe_block_size",
                           "qmoe_weights_prepacked",
                           "state_update_capacity",
                           "state_window",
                           "windowed_kv_cache"};

/// Unless they are switched off, they ask for other inputs, outputs or files.
const std::map<std::string, std::string> reasons_to_refuse{
    {"aux_hidden_state_layers", "no draft models are made; 'onnxsmith edit --add-output' gives any tensor"},
    {"dflash2_path", "no draft models are made"},
    {"dspark_path", "no draft models are made"},
    {"kv_cache_quant_scheme", "the KV cache stays in floats"},
    {"kv_cache_rotation", "the KV cache stays in floats"},
    {"use_paged_attention", "the KV cache is one buffer for each layer"},
};

const std::map<std::string, std::pair<std::string, std::string>> methods_with_groups{
    {"rtn_last", {"rtn", "last_matmul:int8"}},
    {"k_quant_last", {"k_quant", "last_matmul:int8"}},
    {"k_quant_mixed", {"k_quant", "last_matmul:int8,mixed_layers:int8"}},
    {"k_quant_linear", {"k_quant", "last_matmul:int8,linear_attn:int8"}},
};

const Option& row_of(const Twin& twin) { return *std::ranges::find(option_table, twin.own.name, &Option::key); }

/// --extra_options by today's names. Of two values for a key the last counts.
class ExtraOptions {
 public:
  explicit ExtraOptions(const Request& request) {
    constexpr std::string_view old_prefix = "int4_";
    for (auto [name, value] :
         parse_assignments(request.words("extra_options"), "--extra_options", "exclude_embeds=true", false)) {
      if (name.starts_with(old_prefix)) name.erase(0, old_prefix.size());
      values_[name == "tied_embeddings" ? "shared_embeddings" : name] = trim(value);
    }
    if (const auto method = methods_with_groups.find(word("algo_config")); method != methods_with_groups.end()) {
      values_["algo_config"] = method->second.first;
      values_["matmul_mixed_precision"] = text("{},{}", method->second.second, word("matmul_mixed_precision"));
    }
  }

  const std::map<std::string, std::string>& all() const { return values_; }
  std::string word(const std::string& name) const { return values_.contains(name) ? values_.at(name) : ""; }
  std::optional<bool> truth(const std::string& name) const {
    if (!values_.contains(name)) return std::nullopt;
    const std::string said = choice(word(name), name, "true|false|1|0");
    return said == "true" || said == "1";
  }
  bool is_on(const std::string& name) const { return truth(name).value_or(false); }

  static std::string choice(const std::string& value, const std::string& name, const char* choices) {
    return Option{"", Option::Word, 0, choices}.checked(value, "--extra_options " + name);
  }

 private:
  std::map<std::string, std::string> values_;
};

void check_keys(Request& request, const ExtraOptions& extra) {
  Words known = twins | std::views::transform(&Twin::name) | std::ranges::to<Words>();
  known.append_range(other_keys);
  Words ignored;
  for (const auto& [name, value] : extra.all()) {
    if (std::ranges::contains(without_effect, name)) {
      ignored.push_back(name);
    } else if (reasons_to_refuse.contains(name)) {
      if (!std::ranges::contains(Words{"", "0", "false", "none"}, in_lower_case(value)))
        refuse("--extra_options {}={} is not supported: {}", name, value, reasons_to_refuse.at(name));
    } else if (!std::ranges::contains(known, name)) {
      refuse("--extra_options: '{}' is not supported{}", name, suggestion(name, known));
    }
  }
  if (!ignored.empty()) request.notes.push_back(text("these --extra_options have no effect: {}", join(ignored, ", ")));
}

void translate_twins(Request& request, const ExtraOptions& extra) {
  for (const Twin& twin : twins) {
    const std::string name(twin.name);
    if (!extra.all().contains(name)) continue;
    std::string value = extra.word(name);
    if (row_of(twin).type == Option::Switch || name == "use_qdq")
      value = extra.is_on(name) ? (name == "use_qdq" ? "QDQ" : "true") : "";
    if (name == "algo_config") value = ExtraOptions::choice(value, name, "default|rtn|k_quant");
    // The builder does not look at them then.
    if (name == "enable_cuda_graph" && request.word("target") != "cuda") continue;
    if (name == "prune_lm_head" && extra.is_on("exclude_lm_head")) continue;
    const char* separators = name == "op_types_to_quantize" ? "/," : (row_of(twin).repeats() ? "," : "");
    for (const std::string& word : split(value, separators)) request.add(twin.own, word);
  }
}

/// Each key counts for its own provider only.
void translate_float_type(Request& request, const ExtraOptions& extra) {
  const std::string asked = request.has("precision") ? request.word("precision") : "int4";
  const bool is_bf16 = extra.is_on("use_cuda_bf16") && request.word("target") == "cuda" && asked == "int4";
  const bool is_fp32 = extra.is_on("use_webgpu_fp32") && request.word("target") == "webgpu" && asked != "auto";
  if (!is_bf16 && !is_fp32) return;
  if (asked.starts_with("int") && !request.has("weights")) request.add("weights", asked);
  request.add("precision", is_bf16 ? "bf16" : "fp32");
}

std::map<std::string, int> bits_by_group(const ExtraOptions& extra) {
  constexpr const char* name = "matmul_mixed_precision";
  const auto bits_in = [](const std::string& type, const char* key) {
    return ExtraOptions::choice(type, key, "int4|int8|uint4|uint8").ends_with('4') ? 4 : 8;
  };
  std::map<std::string, int> bits;
  for (const std::string& entry : comma_separated({extra.word(name)})) {
    if (trim(entry).empty()) continue;
    const Words parts = split(entry, ":");
    if (parts.size() != 2) refuse("--extra_options {}: write '{}' like last_matmul:int8", name, entry);
    bits[ExtraOptions::choice(std::string(trim(parts[0])), name, "last_matmul|mixed_layers|linear_attn")] =
        bits_in(std::string(trim(parts[1])), name);
  }
  if (const auto has_8 = extra.truth("use_8bits_moe")) bits["experts"] = *has_8 ? 8 : 4;
  if (extra.all().contains("moe_quant_type")) bits["experts"] = bits_in(extra.word("moe_quant_type"), "moe_quant_type");
  return bits;
}

Json session_options(const Request& request, const ExtraOptions& extra) {
  Json options = Json::object();
  if (extra.is_on("use_device_allocator_for_initializers"))
    options["session.use_device_allocator_for_initializers"] = "1";
  if (extra.is_on("enable_cuda_fpa_intb_gemm") && request.word("target") == "cuda")
    options["ep.cuda.fpa_intb_gemm"] = "1";
  if (const auto captures = extra.truth("enable_dml_graph"); captures && request.word("target") == "dml")
    options["provider_options"][0]["dml"]["enable_graph_capture"] = *captures ? "1" : "0";
  return options;
}

}  // namespace

void translate_builder_options(Request& request) {
  flatten_builder_json(request);
  const ExtraOptions extra(request);
  check_keys(request, extra);
  translate_twins(request, extra);
  translate_float_type(request, extra);
  builder_wishes(request);  // refuses a wrong value before anything is downloaded
}

void drop_builders_quantizing(Request& request) {
  const ExtraOptions extra(request);
  Words dropped;
  for (const Twin& twin : twins) {
    if (!row_of(twin).is(Option::Quantizing) || !extra.all().contains(std::string(twin.name))) continue;
    request.set(twin.own, {});
    dropped.emplace_back(twin.name);
  }
  // They were turned into these.
  if (!dropped.empty()) request.set("method", {}).set("asymmetric", {}).set("embeddings", {});
  if (!bits_by_group(extra).empty()) dropped.emplace_back("the types for groups of layers");
  if (dropped.empty()) return;
  request.notes.push_back(text("the weights stay in floats, so these have no effect: {}", join(dropped, ", ")));
}

BuilderWishes builder_wishes(const Request& request) {
  const ExtraOptions extra(request);
  BuilderWishes wishes{extra.truth("shared_embeddings"),
                       extra.truth("fuse_qkv").value_or(!extra.is_on("disable_qkv_fusion")), bits_by_group(extra)};
  if (const Json options = session_options(request, extra); !options.empty())
    wishes.runtime_config["model"]["decoder"]["session_options"] = options;
  wishes.runtime_config.merge_patch(runtime_config_of(request));
  return wishes;
}

void hide_hub_token(Words& words) {
  constexpr std::string_view key = "hf_token=";
  for (std::string& word : words) {
    const size_t at = word.find(key);
    if (at == std::string::npos || (at > 0 && word[at - 1] != '=' && word[at - 1] != ' ')) continue;
    const std::string token(trim(std::string_view(word).substr(at + key.size())));
    const std::string said = in_lower_case(token);
    if (said == "false" || said == "0") {
      set_environment("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    } else if (said != "true" && said != "1" && !said.empty()) {
      set_environment("HF_TOKEN", token);
      set_environment("HF_HUB_DISABLE_IMPLICIT_TOKEN", "0");
      word.replace(at + key.size(), std::string::npos, "true");
    }
  }
}

}  // namespace onnxsmith
