#include "importers/genai_config.h"

#include <algorithm>

#include "base/error.h"

namespace onnxsmith {

Ints ids_at(Settings& settings, const std::string& key) {
  const Json& value = settings.value(key);
  const Json list = value.is_array() ? value : (value.is_null() ? Json::array() : Json::array({value}));
  if (!std::ranges::all_of(list, &Json::is_number_integer))
    settings.refuse_key(key, "must be a token's id, or a list of those");
  Ints ids = list;
  std::erase_if(ids, [](int64_t id) { return id < 0; });
  return ids;
}

std::vector<std::string> usual_ends_of_turns(const std::function<bool(const char* token)>& has) {
  // In gpt-oss's format an answer has several messages, and <|end|> ends only one.
  const bool has_channels = has("<|return|>") || has("<|call|>");
  std::vector<std::string> tokens;
  for (const char* token : {"<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end_of_turn|>", "<end_of_turn>", "<|call|>",
                            has_channels ? "<|return|>" : "<|end|>"}) {
    if (has(token)) tokens.emplace_back(token);
  }
  return tokens;
}

Json session_options(const std::string& provider, bool shares_cache_buffer, bool captures_graph) {
  Json providers = Json::array();
  if (provider != "cpu") providers.push_back({{provider, Json::object()}});
  if (captures_graph) providers[0][provider]["enable_cuda_graph"] = "1";
  // DirectML's provider captures a graph unless it is told not to.
  if (provider == "dml" && !shares_cache_buffer) providers[0][provider]["enable_graph_capture"] = "0";
  Json options{{"log_id", "onnxruntime-genai"}, {"provider_options", providers}};
  // A plan for memory is made and kept for each new set of input shapes, and every token brings one.
  if (provider == "cpu") options["enable_mem_pattern"] = false;
  return options;
}

void refuse_graph_capture(const Json& asked) {
  for (const char* key : {"dml/enable_graph_capture", "cuda/enable_cuda_graph"}) {
    const Json::json_pointer option(text("/model/decoder/session_options/provider_options/0/{}", key));
    if (asked.contains(option) && asked[option] == "1")
      refuse("this model's KV cache grows for that provider, so it cannot be captured as a graph");
  }
}

Json with_runtime_config(Json config, Json asked) {
  // A list would be replaced whole, and with it the provider's options that the model needs.
  const Json::json_pointer provider("/model/decoder/session_options/provider_options/0");
  if (asked.contains(provider)) {
    config[provider].merge_patch(asked[provider]);
    asked[provider] = config[provider];
  }
  config.merge_patch(asked);
  return config;
}

}  // namespace onnxsmith
