#include "importers/genai_package.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::array tokenizer_files{"tokenizer.json",    "tokenizer_config.json",
                                     "tokenizer.model",   "special_tokens_map.json",
                                     "added_tokens.json", "vocab.json",
                                     "merges.txt",        "chat_template.jinja"};

Settings optional_settings(const Path& file) {
  return fs::exists(file) ? Settings(file) : Settings(Json::object(), file);
}

Ints ids_at(Settings& settings, const std::string& key) {
  const Json& value = settings.value(key);
  const Json list = value.is_array() ? value : (value.is_null() ? Json::array() : Json::array({value}));
  if (!std::ranges::all_of(list, &Json::is_number_integer))
    settings.refuse_key(key, "must be a token's id, or a list of those");
  Ints ids = list;
  std::erase_if(ids, [](int64_t id) { return id < 0; });
  return ids;
}

Json same_names(std::initializer_list<const char*> names) {
  Json roles = Json::object();
  for (const char* name : names) roles[name] = name;
  return roles;
}

Json decoder_entry(const GenaiPackage& package) {
  const DecoderInterface& interface = package.interface;
  Json inputs = same_names({interface.takes_embeddings ? "inputs_embeds" : "input_ids", "attention_mask"});
  if (interface.takes_positions) inputs.update(same_names({"position_ids"}));
  inputs.update({{"past_key_names", past_names[0]}, {"past_value_names", past_names[1]}});
  Json outputs = interface.gives_logits ? same_names({"logits"}) : Json::object();
  outputs.update({{"present_key_names", present_names[0]}, {"present_value_names", present_names[1]}});
  Json providers = Json::array();
  if (package.provider != "cpu") providers.push_back({{package.provider, Json::object()}});
  if (package.captures_graph) providers[0][package.provider]["enable_cuda_graph"] = "1";
  const DecoderConfig& decoder = package.decoder;
  return {{"session_options", {{"log_id", "onnxruntime-genai"}, {"provider_options", providers}}},
          {"filename", package.decoder_file},
          {"head_size", decoder.head_size},
          {"hidden_size", decoder.width},
          {"inputs", inputs},
          {"outputs", outputs},
          {"num_attention_heads", decoder.heads},
          {"num_hidden_layers", decoder.windows.size()},
          {"num_key_value_heads", decoder.kv_heads}};
}

Json processor_config(int64_t crops, int64_t tokens_per_crop) {
  const auto step = [](const char* name, const char* type, const Json& attributes) {
    Json operation{{"name", name}, {"domain", "com.microsoft.extensions"}, {"type", type}};
    if (!attributes.is_null()) operation["attrs"] = attributes;
    return Json{{"operation", operation}};
  };
  const Json steps = Json::array({step("decode_image", "DecodeImage", {{"color_space", "BGR"}}),
                                  step("convert_to_rgb", "ConvertRGB", nullptr),
                                  step("phi3_image_transform", "Phi3ImageTransform",
                                       {{"num_crops", crops}, {"num_img_tokens", tokens_per_crop}})});
  return {{"processor", {{"name", "image_processing"}, {"transforms", steps}}}};
}

}  // namespace

bool is_package_file(const std::string& name) {
  return name.ends_with(".onnx") || name.ends_with(".onnx.data") || name == "genai_config.json" ||
         name == "processor_config.json" || std::ranges::contains(tokenizer_files, name);
}

Path PackageFiles::source_of(const std::string& name) const {
  if (adapter_.empty()) return folder_ / name;
  // The base model's template file would hide a template inside the adapter's configuration.
  const bool is_superseded =
      name == "chat_template.jinja" && optional_settings(adapter_ / "tokenizer_config.json").has("chat_template");
  return (is_superseded || fs::exists(adapter_ / name) ? adapter_ : folder_) / name;
}

/// A chat model ends its turns with the tokenizer's end token, which config.json often does not name.
std::optional<int64_t> PackageFiles::end_of_turn() const {
  Settings tokenizer = optional_settings(source_of("tokenizer_config.json"));
  const Json& named = tokenizer.value("eos_token");
  const Json token = named.is_object() ? named.value("content", Json()) : named;
  if (!token.is_string()) return std::nullopt;
  const auto is_it = [&](const Json& entry) { return entry.is_object() && entry.value("content", Json()) == token; };
  if (const Json& added = tokenizer.value("added_tokens_decoder"); added.is_object()) {
    for (const auto& [id, entry] : added.items()) {
      if (is_it(entry)) return parse_integer(id);
    }
  }
  if (!fs::exists(source_of("tokenizer.json"))) return std::nullopt;
  for (const Json& entry : read_json_member(source_of("tokenizer.json"), "added_tokens")) {
    if (is_it(entry) && entry.value("id", Json()).is_number_integer()) return entry["id"].get<int64_t>();
  }
  return std::nullopt;
}

void PackageFiles::read_processor(std::vector<std::string>& warnings) {
  constexpr int64_t crops_of_runtime = 16;
  constexpr double red_mean_of_clip = 0.48145466;
  constexpr double red_deviation_of_clip = 0.26862954;
  Settings processor = optional_settings(source_of("preprocessor_config.json"));
  crops_ = processor.count("num_crops", 4);
  if (processor.has("num_crops") && crops_ != crops_of_runtime)
    warnings.push_back(text("num_crops is {}, but the processor of onnxruntime-genai 0.18 always makes up to {}",
                            crops_, crops_of_runtime));
  for (const auto& [key, usual] :
       {std::pair("image_mean", red_mean_of_clip), std::pair("image_std", red_deviation_of_clip)}) {
    if (processor.has(key) && std::abs(processor.reals(key, 3)[0] - usual) > 1e-3)
      warnings.push_back(text("{} is not CLIP's, which the processor of onnxruntime-genai always uses", key));
  }
}

PackageFiles::PackageFiles(Path folder, Path adapter, Settings& config, const GenaiPackage& package,
                           std::vector<std::string>& warnings)
    : folder_(std::move(folder)), adapter_(std::move(adapter)) {
  const int64_t vocabulary = package.decoder.vocabulary;
  Settings generation = optional_settings(source_of("generation_config.json"));
  const auto ids = [&](const char* key) { return ids_at(generation.has(key) ? generation : config, key); };
  Ints ends = ids("eos_token_id");
  if (const auto turn = end_of_turn(); turn && !std::ranges::contains(ends, *turn)) ends.push_back(*turn);
  if (std::erase_if(ends, [&](int64_t id) { return id >= vocabulary; }) > 0)
    warnings.emplace_back("an eos_token_id is outside the vocabulary, and is left out");
  if (ends.empty()) {
    ends = {vocabulary - 1};
    warnings.emplace_back("no file names a token that ends a text, so eos_token_id is the last one");
  }
  const auto first_or = [&](const char* key, int64_t fallback) {
    return ids(key).empty() || ids(key)[0] >= vocabulary ? fallback : ids(key)[0];
  };
  tokens_ = {{"bos_token_id", first_or("bos_token_id", ends[0])},
             {"eos_token_id", ends.size() == 1 ? Json(ends[0]) : Json(ends)},
             {"pad_token_id", first_or("pad_token_id", ends[0])}};
  const auto number = [&](const char* key) { return generation.value(key) == 0 ? 0 : generation.real(key, 1); };
  search_ = {{"do_sample", generation.flag("do_sample", false)},
             {"temperature", number("temperature")},
             {"top_k", std::max<int64_t>(generation.integer("top_k", 50), 0)},
             {"top_p", number("top_p")},
             {"repetition_penalty", number("repetition_penalty")}};
  if (package.vision) read_processor(warnings);
  if (!fs::exists(source_of("tokenizer.json")) || !fs::exists(source_of("tokenizer_config.json")))
    warnings.emplace_back(
        "onnxruntime-genai needs tokenizer.json and tokenizer_config.json to read text, and the checkpoint does not "
        "have both");
}

size_t PackageFiles::write(const GenaiPackage& package, const Path& destination) const {
  fs::create_directories(destination);
  Json model{{"type", package.decoder.family.runtime_type},
             {"context_length", package.decoder.rope.context},
             {"vocab_size", package.decoder.vocabulary}};
  model.update(tokens_);
  model["decoder"] = decoder_entry(package);
  if (package.vision) {
    model["embedding"] = {{"filename", embedding_file},
                          {"inputs", same_names({"input_ids", "image_features"})},
                          {"outputs", same_names({"inputs_embeds"})}};
    model["vision"] = {{"filename", vision_file},
                       {"inputs", same_names({"pixel_values", "image_sizes"})},
                       {"outputs", same_names({"image_features"})}};
    write_json(processor_config(crops_, package.vision->tokens_per_crop()), destination / "processor_config.json");
  }
  Json search{{"max_length", package.decoder.rope.context}, {"past_present_share_buffer", package.shares_cache_buffer}};
  search.update(search_);
  write_json({{"model", model}, {"search", search}}, destination / "genai_config.json");
  size_t count = package.vision ? 2 : 1;
  for (const char* name : tokenizer_files) {
    if (!fs::exists(source_of(name))) continue;
    fs::copy_file(source_of(name), destination / name);
    fs::permissions(destination / name, fs::perms::owner_write, fs::perm_options::add);
    ++count;
  }
  return count;
}

}  // namespace onnxsmith
