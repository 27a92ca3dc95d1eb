#include "importers/genai_package.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "importers/chat_template.h"
#include "importers/genai_config.h"
#include "importers/search_options.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::array tokenizer_files{"tokenizer.json",    "tokenizer_config.json",
                                     "tokenizer.model",   "special_tokens_map.json",
                                     "added_tokens.json", "vocab.json",
                                     "merges.txt",        "chat_template.jinja"};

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
  const DecoderConfig& decoder = package.decoder;
  return {{"session_options", session_options(package.provider, package.shares_cache_buffer, package.captures_graph)},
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

size_t copy_tokenizer(const std::function<Path(const std::string&)>& source_of, const Path& destination) {
  size_t count = 0;
  for (const char* name : tokenizer_files) {
    if (!fs::exists(source_of(name))) continue;
    fs::copy_file(source_of(name), destination / name);
    fs::permissions(destination / name, fs::perms::owner_write, fs::perm_options::add);
    ++count;
  }
  return count;
}

bool is_package_file(const std::string& name) {
  return name.ends_with(".onnx") || name.ends_with(".onnx.data") || name == "genai_config.json" ||
         name == "processor_config.json" || name == "audio_processor_config.json" ||
         std::ranges::contains(tokenizer_files, name);
}

Path PackageFiles::source_of(const std::string& name) const {
  if (adapter_.empty()) return folder_ / name;
  // The base model's template file would hide a template inside the adapter's configuration.
  const bool is_superseded =
      name == "chat_template.jinja" && Settings::if_present(adapter_ / "tokenizer_config.json").has("chat_template");
  return (is_superseded || fs::exists(adapter_ / name) ? adapter_ : folder_) / name;
}

std::map<std::string, int64_t> PackageFiles::added_tokens() const {
  std::map<std::string, int64_t> ids;
  const auto add = [&](const Json& entry, std::optional<int64_t> id) {
    if (id && entry.is_object() && entry.value("content", Json()).is_string()) ids.emplace(entry["content"], *id);
  };
  Settings tokenizer = Settings::if_present(source_of("tokenizer_config.json"));
  if (const Json& added = tokenizer.value("added_tokens_decoder"); added.is_object()) {
    for (const auto& [id, entry] : added.items()) add(entry, parse_integer(id));
  }
  if (!fs::exists(source_of("tokenizer.json"))) return ids;
  for (const Json& entry : read_json_member(source_of("tokenizer.json"), "added_tokens")) {
    if (entry.is_object() && entry.value("id", Json()).is_number_integer()) add(entry, entry["id"].get<int64_t>());
  }
  return ids;
}

/// A chat model ends its turns with a token that config.json often does not name.
Ints PackageFiles::ends_of_turns(const Family& family, bool are_configured) const {
  Settings tokenizer = Settings::if_present(source_of("tokenizer_config.json"));
  const Json& named = tokenizer.value("eos_token");
  std::vector<Json> tokens{named.is_object() ? named.value("content", Json()) : named, family.end_of_turn};
  if (!are_configured)
    tokens.append_range(usual_ends_of_turns([&](const char* token) { return chat_template_.contains(token); }));
  const auto known = added_tokens();
  Ints ids;
  for (const Json& token : tokens) {
    if (const auto found = token.is_string() ? known.find(token) : known.end(); found != known.end())
      ids.push_back(found->second);
  }
  return ids;
}

void PackageFiles::read_processor(std::vector<std::string>& warnings) {
  constexpr int64_t crops_of_runtime = 16;
  constexpr std::array mean_of_clip{0.48145466F, 0.4578275F, 0.40821073F};
  constexpr std::array deviation_of_clip{0.26862954F, 0.26130258F, 0.27577711F};
  Settings processor = Settings::if_present(source_of("preprocessor_config.json"));
  crops_ = processor.count("num_crops", 4);
  if (processor.has("num_crops") && crops_ != crops_of_runtime)
    warnings.push_back(text("num_crops is {}, but the processor of onnxruntime-genai 0.18 always makes up to {}",
                            crops_, crops_of_runtime));
  const auto is_close = [](float a, float b) { return std::abs(a - b) < 1e-3F; };
  for (const auto& [key, usual] : {std::pair("image_mean", mean_of_clip), std::pair("image_std", deviation_of_clip)}) {
    if (processor.has(key) && !std::ranges::equal(processor.reals(key, 3), usual, is_close))
      processor.refuse_key(key, "the processor of onnxruntime-genai always uses CLIP's");
  }
}

PackageFiles::PackageFiles(Path folder, Path adapter, Settings& config, const GenaiPackage& package,
                           std::vector<std::string>& warnings)
    : folder_(std::move(folder)), adapter_(std::move(adapter)) {
  if (!package.shares_cache_buffer) refuse_graph_capture(package.runtime_config);
  const int64_t vocabulary = package.decoder.vocabulary;
  Settings generation = Settings::if_present(source_of("generation_config.json"));
  const auto ids = [&](const char* key) { return ids_at(generation.has(key) ? generation : config, key); };
  Ints ends = ids("eos_token_id");
  chat_template_ = read_chat_template(source_of("tokenizer_config.json"), source_of("chat_template.jinja"), warnings);
  for (const int64_t turn : ends_of_turns(package.decoder.family, generation.has("eos_token_id"))) {
    if (!std::ranges::contains(ends, turn)) ends.push_back(turn);
  }
  if (std::erase_if(ends, [&](int64_t id) { return id >= vocabulary; }) > 0)
    warnings.emplace_back("an eos_token_id is outside the vocabulary, and is left out");
  if (ends.empty()) {
    ends = {vocabulary - 1};
    warnings.emplace_back(
        "no file names an end-of-sequence token, so eos_token_id is the last token of the vocabulary");
  }
  const auto first_or = [&](const char* key, int64_t fallback) {
    return ids(key).empty() || ids(key)[0] >= vocabulary ? fallback : ids(key)[0];
  };
  tokens_ = {{"bos_token_id", first_or("bos_token_id", ends[0])},
             {"eos_token_id", ends.size() == 1 ? Json(ends[0]) : Json(ends)},
             {"pad_token_id", first_or("pad_token_id", ends[0])}};
  // Keys in the cache keep their short angles when a text outgrows them, and the runtime seldom computes them again.
  const Rope& rope = package.decoder.rope;
  const SearchLimits limits{.vocabulary = vocabulary,
                            .context = rope.context,
                            .safe_length = rope.long_angles ? std::min(rope.short_length, rope.context) : rope.context,
                            .provider = package.provider,
                            .captures_graph = package.captures_graph,
                            .shares_cache_buffer = package.shares_cache_buffer};
  // As in transformers, config.json counts only where there is no file for these.
  search_ = search_options(fs::exists(generation.file()) ? generation : config, limits,
                           package.runtime_config.value("search", Json::object()), warnings);
  warn_of_lost_keys(generation, warnings);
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
  write_json(with_runtime_config({{"model", model}, {"search", search_}}, package.runtime_config),
             destination / "genai_config.json");
  const size_t count = copy_tokenizer(std::bind_front(&PackageFiles::source_of, this), destination);
  settle_chat_template(chat_template_, destination);
  return count + (package.vision ? 2 : 1);
}

}  // namespace onnxsmith
