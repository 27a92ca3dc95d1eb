#include "request/builder_json.h"

#include <ranges>

#include "base/error.h"

namespace onnxsmith {
namespace {

Json object_in(const Request& request, Key<Option::Word, Option::Numbers> key, std::string_view flag) {
  const std::string typed(trim(request.word(key)));
  if (typed.empty()) return Json::object();
  try {
    return typed.starts_with('{') ? parse_json_object(typed) : read_json_object(typed);
  } catch (const InputError& error) {
    refuse("{}: {}", flag, error.what());
  }
}

/// By their paths, such as weights.type. A list is one value.
std::map<std::string, Json> leaves_of(const Json& object) {
  std::map<std::string, Json> leaves;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_object()) leaves[key] = value;
    for (auto& [inner, leaf] : value.is_object() ? leaves_of(value) : decltype(leaves){})
      leaves[text("{}.{}", key, inner)] = std::move(leaf);
  }
  return leaves;
}

std::string word_of(const Json& value) {
  if (value.is_array()) return join(value | std::views::transform(word_of) | std::ranges::to<Words>(), ",");
  return value.is_string() ? value.get<std::string>() : value.dump();
}

const std::map<std::string, std::string> extra_options_by_path{
    {"attention.kv_cache.scale_file", "kv_cache_scale_file"},
    {"attention.kv_cache.scheme", "kv_cache_quant_scheme"},
    {"attention.kv_cache.windowed", "windowed_kv_cache"},
    {"attention.paged.block_size", "paged_block_size"},
    {"optimizations.fuse_mlp_gate_up", "fuse_mlp_gate_up"},
    {"optimizations.fuse_qkv", "fuse_qkv"},
    {"quant_config.format.matmulnbits_weights_prepacked", "matmulnbits_weights_prepacked"},
    {"quant_config.format.use_qdq", "use_qdq"},
    {"quant_config.moe.block_size", "qmoe_block_size"},
    {"quant_config.moe.type", "moe_quant_type"},
    {"quant_config.moe.weights_prepacked", "qmoe_weights_prepacked"},
    {"quant_config.runtime.matmulnbits_weights_prepacked", "matmulnbits_weights_prepacked"},
    {"quant_config.runtime.use_qdq", "use_qdq"},
    {"quant_config.weights.accuracy_level", "accuracy_level"},
    {"quant_config.weights.block_size", "block_size"},
    {"quant_config.weights.method", "algo_config"},
    {"quant_config.weights.op_types", "op_types_to_quantize"},
    {"quant_config.weights.symmetric", "is_symmetric"},
};

void flatten_overrides(Request& request, const Json& overrides) {
  Words groups;
  // There the first that matches counts, and here the last.
  for (const Json& each : overrides | std::views::reverse) {
    auto leaves = each.is_object() ? leaves_of(each) : std::map<std::string, Json>{};
    const bool is_pair = leaves.size() == 2;
    const std::string type = leaves.contains("type") ? word_of(leaves["type"]) : "";
    if (is_pair && leaves.contains("match.preset") && !type.empty()) {
      groups.push_back(text("{}:{}", word_of(leaves["match.preset"]), type));
    } else if (is_pair && leaves.contains("match.name") && (type == "int4" || type == "int8")) {
      request.add("layer_bits", text("{}={}", word_of(leaves["match.name"]), type.back()));
    } else if (is_pair && leaves.contains("match.name") && leaves["exclude"] == true) {
      request.add("exclude", word_of(leaves["match.name"]));
    } else {
      refuse("--target_options: the override {} must give a preset or a name a type, or exclude a name", each.dump());
    }
  }
  if (!groups.empty()) request.add("extra_options", "matmul_mixed_precision=" + join(groups, ","));
}

/// Either may be empty, and then follows -p.
void flatten_types(Request& request, std::string weights, const std::string& floats) {
  const std::string asked = request.word("precision");
  if (weights.starts_with("uint")) {
    request.add("extra_options", "is_symmetric=false");
    weights.erase(0, 1);
  }
  if (weights.empty() && asked.starts_with("int")) weights = asked;
  if (!weights.empty() && weights != "none" && weights != "int4" && weights != "int8")
    refuse("--target_options: weights.type cannot be '{}'; choose from int4, uint4, int8, uint8, none", weights);
  if (floats.empty() && weights.starts_with("int")) return void(request.add("precision", weights));
  if (!weights.empty()) request.add("weights", weights == "none" ? "float" : weights);
  if (!floats.empty() || weights == "none")
    request.add("precision", floats.empty() ? (asked.empty() || asked.starts_with("int") ? "fp16" : asked) : floats);
}

bool fits_search(const std::string& key, const Json& value) {
  const auto is_among = [&](const Words& keys) { return std::ranges::contains(keys, key); };
  if (is_among({"do_sample", "early_stopping", "past_present_share_buffer"})) return value.is_boolean();
  const bool is_whole = value.is_number_integer() && value <= INT32_MAX;
  if (is_among({"batch_size", "chunk_size", "max_length", "num_beams", "num_return_sequences"}))
    return is_whole && value >= 1;
  if (is_among({"min_length", "no_repeat_ngram_size", "top_k"})) return is_whole && value >= 0;
  if (key == "random_seed") return is_whole && value >= -1;
  const bool is_real = value.is_number() && std::isfinite(value.get<double>());
  if (key == "top_p") return is_real && value >= 0 && value <= 1;
  if (key == "temperature") return is_real && value >= 0;
  if (key == "repetition_penalty") return is_real && value > 0;
  return is_among({"blank_penalty", "diversity_penalty", "length_penalty"}) && is_real;
}

/// Options of the package's own provider may be set, and no other provider.
bool fits_providers(const Json& providers, const std::string& target) {
  if (!providers.is_array() || providers.size() != (target == "cpu" ? 0 : 1)) return false;
  return std::ranges::all_of(providers, [&](const Json& entry) {
    return entry.is_object() && entry.size() == 1 && entry.contains(target) && entry[target].is_object() &&
           std::ranges::all_of(entry[target], &Json::is_string);
  });
}

bool fits_session(const std::string& key, const Json& value, const std::string& target) {
  if (key == "provider_options") return fits_providers(value, target);
  if (key.ends_with("_num_threads") || key == "log_severity_level" || key == "log_verbosity_level")
    return value.is_number_integer();
  return key == "enable_cpu_mem_arena" || key == "enable_mem_pattern" ? value.is_boolean() : value.is_string();
}

}  // namespace

void flatten_builder_json(Request& request) {
  for (const auto& [path, value] : leaves_of(object_in(request, "drafter_options", "--drafter_options"))) {
    if (path != "drafter_type" || value != "none")
      refuse("--drafter_options {} is not supported: no draft models are made", path);
  }
  if (!object_in(request, "speculative_options", "--speculative_options").empty())
    refuse("--speculative_options is not supported: no draft models are made");
  const auto leaves = leaves_of(object_in(request, "target_options", "--target_options"));
  const auto word_at = [&](const char* path) { return leaves.contains(path) ? word_of(leaves.at(path)) : ""; };
  flatten_types(request, word_at("quant_config.weights.type"), word_at("quant_config.io_dtype"));
  for (const auto& [path, value] : leaves) {
    if (extra_options_by_path.contains(path)) {
      request.add("extra_options", text("{}={}", extra_options_by_path.at(path), word_of(value)));
    } else if (path == "attention.implementation") {
      request.add("extra_options", text("use_paged_attention={}", value != "auto"));
    } else if (path == "quant_config.weights.overrides" && value.is_array()) {
      flatten_overrides(request, value);
    } else if (path != "quant_config.weights.type" && path != "quant_config.io_dtype") {
      refuse("--target_options {} is not supported", path);
    }
  }
}

Json runtime_config_of(const Request& request) {
  Json config = Json::object();
  if (request.has("search")) config["search"] = object_in(request, "search", "--search");
  config.merge_patch(object_in(request, "runtime_config", "--runtime_config"));
  for (const auto& [path, value] : leaves_of(config)) {
    const auto key_in = [&](std::string_view place) {
      return path.starts_with(place) ? path.substr(place.size()) : "";
    };
    const std::string session = key_in("model.decoder.session_options.");
    const bool fits = session.empty() ? fits_search(key_in("search."), value) ||
                                            (!key_in("model.decoder.run_options.").empty() && value.is_string())
                                      : fits_session(session, value, request.word("target"));
    if (!fits) refuse("--runtime_config and --search cannot set {} to {}", path, value.dump());
  }
  return config;
}

}  // namespace onnxsmith
