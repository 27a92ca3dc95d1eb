#include "importers/gguf_tokenizer.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "importers/genai_config.h"
#include "importers/gguf_vocabulary.h"
#include "importers/settings.h"

namespace onnxsmith {
namespace {

/// How a tokenizer of bytes cuts a text into words. A file has only llama.cpp's name for that.
struct WordRule {
  /// With spaces between.
  std::string_view names;
  /// Empty for GPT-2's.
  std::string_view pattern;
  bool splits_digits = false;
  /// A word that is a token is taken as that, whatever the merges would make of it.
  bool takes_whole_words = false;
  bool composes = false;
  /// For a file that does not say.
  bool adds_start = false;
};

constexpr std::string_view llama3_words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view qwen2_words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view tekken_words =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view o200k_words =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr auto word_rules = std::to_array<WordRule>({
    {.names = "gpt-2 phi-2 granite-docling"},
    {.names = "olmo", .composes = true},
    {.names = "smollm starcoder refact", .splits_digits = true},
    {.names = "llama-bpe llama3 llama-v3", .pattern = llama3_words, .takes_whole_words = true, .adds_start = true},
    {.names = "smaug-bpe", .pattern = llama3_words, .takes_whole_words = true},
    {.names = "dbrx", .pattern = llama3_words},
    {.names = "qwen2 deepseek-r1-qwen", .pattern = qwen2_words, .composes = true},
    {.names = "tekken pixtral", .pattern = tekken_words, .takes_whole_words = true, .adds_start = true},
    {.names = "gpt-4o", .pattern = o200k_words, .takes_whole_words = true},
});

const WordRule* word_rule(const std::string& name) {
  const auto* found = std::ranges::find_if(
      word_rules, [&](const WordRule& rule) { return std::ranges::contains(split(rule.names, " "), name); });
  return found == word_rules.end() ? nullptr : found;
}

Json byte_level(bool cuts_words) {
  return {{"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}, {"use_regex", cuts_words}};
}

Json steps_for_bytes(const WordRule& rule) {
  Json steps = Json::array();
  if (rule.splits_digits) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
  if (!rule.pattern.empty())
    steps.push_back(
        {{"type", "Split"}, {"pattern", {{"Regex", rule.pattern}}}, {"behavior", "Isolated"}, {"invert", false}});
  steps.push_back(byte_level(rule.pattern.empty()));
  return {{"normalizer", rule.composes ? Json{{"type", "NFC"}} : Json()},
          {"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", steps}}},
          {"decoder", byte_level(true)}};
}

Json steps_for_pieces(bool adds_space) {
  const auto replace = [](const char* from, const char* to) {
    return Json{{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
  };
  Json before = Json::array({replace(" ", space_mark)});
  Json after = Json::array({replace(space_mark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
  if (adds_space) {
    before.insert(before.begin(), Json{{"type", "Prepend"}, {"prepend", space_mark}});
    after.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  }
  return {{"normalizer", {{"type", "Sequence"}, {"normalizers", before}}},
          {"pre_tokenizer", nullptr},
          {"decoder", {{"type", "Sequence"}, {"decoders", after}}}};
}

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

class TokenizerWriter {
 public:
  /// Without a rule for words, it is SentencePiece.
  TokenizerWriter(const Gguf& gguf, Settings& keys, const Vocabulary& vocabulary, const WordRule* rule)
      : gguf_(gguf), keys_(keys), vocabulary_(vocabulary), rule_(rule) {}

  /// By hand, since a Json object of so many members takes minutes to fill.
  std::string tokenizer() const {
    Json head{{"version", "1.0"}, {"added_tokens", added_tokens()}, {"post_processor", post_processor()}};
    head.update(rule_ ? steps_for_bytes(*rule_) : steps_for_pieces(adds_space()));
    head["model"] = {{"type", "BPE"},
                     {"unk_token", rule_ ? Json() : named("unknown")},
                     {"fuse_unk", !rule_},
                     {"byte_fallback", !rule_},
                     {"ignore_merges", rule_ && rule_->takes_whole_words}};
    std::string all = compact(head);
    all.replace(all.size() - 2, 2, ",\n\"vocab\":{");
    const char* comma = "";
    for (int32_t id = 0; id < vocabulary_.size(); ++id) {
      if (vocabulary_.find(vocabulary_.token(id)) == id)
        all += text("{}\n{}:{}", std::exchange(comma, ","), compact(vocabulary_.token(id)), id);
    }
    all += "},\n\"merges\":[";
    comma = "";
    for (const auto& [left, right] : merges()) {
      all += text("{}\n[{},{}]", std::exchange(comma, ","), compact(vocabulary_.token(left)),
                  compact(vocabulary_.token(right)));
    }
    return std::move(all += "]}}\n");
  }

  Json settings(int64_t context) const {
    const char* for_bytes = rule_ && rule_->pattern.empty() ? "GPT2Tokenizer" : "PreTrainedTokenizerFast";
    Json all{{"tokenizer_class", rule_ ? for_bytes : (adds_space() ? "LlamaTokenizer" : "GemmaTokenizer")},
             {"model_max_length", context},
             {"clean_up_tokenization_spaces", false},
             {"add_bos_token", adds("bos")},
             {"add_eos_token", adds("eos")},
             {"bos_token", named("bos")},
             {"eos_token", named("eos")},
             {"unk_token", named("unknown")},
             {"pad_token", named("padding")}};
    if (!rule_) all.update({{"add_prefix_space", adds_space()}, {"legacy", true}});
    if (Json templates = chat_templates(); !templates.empty())
      all["chat_template"] = templates.size() == 1 ? templates[0]["template"] : templates;
    return all;
  }

 private:
  bool adds_space() const { return keys_.flag("tokenizer.ggml.add_space_prefix", true); }

  std::optional<int32_t> id_of(const std::string& role) const {
    static const std::map<std::string, int64_t> usual_for_pieces{{"unknown", 0}, {"bos", 1}, {"eos", 2}};
    const std::string key = text("tokenizer.ggml.{}_token_id", role);
    // Some files have 2^32 - 1 for none.
    if (keys_.value(key).is_number() && keys_.value(key) >= vocabulary_.size()) return std::nullopt;
    const int64_t id = keys_.integer(key, !rule_ && usual_for_pieces.contains(role) ? usual_for_pieces.at(role) : -1);
    const bool exists = id >= 0 && id < vocabulary_.size();
    return exists && (keys_.has(key) || vocabulary_.is_special(static_cast<int32_t>(id))) ? std::optional<int32_t>(id)
                                                                                          : std::nullopt;
  }

  Json named(const std::string& role) const { return id_of(role) ? Json(vocabulary_.token(*id_of(role))) : Json(); }

  bool adds(const std::string& role) const {
    const bool is_usual = role == "bos" && (!rule_ || rule_->adds_start);
    return keys_.flag(text("tokenizer.ggml.add_{}_token", role), is_usual) && id_of(role);
  }

  Json added_tokens() const {
    // Phi-3's tokens for turns swallow the white space after them, which its files do not say.
    const bool is_phi3 = !rule_ && keys_.word("general.architecture", "") == "phi3";
    constexpr std::array strip_nothing{"<unk>", "<s>", "<|endoftext|>"};
    Json all = Json::array();
    for (int32_t id = 0; id < vocabulary_.size(); ++id) {
      const std::string& token = vocabulary_.token(id);
      if (!vocabulary_.is_added(id) || vocabulary_.find(token) != id) continue;
      all.push_back({{"id", id},
                     {"content", token},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", is_phi3 && !std::ranges::contains(strip_nothing, token)},
                     {"normalized", false},
                     {"special", vocabulary_.is_special(id)}});
    }
    return all;
  }

  Json post_processor() const {
    if (!adds("bos") && !adds("eos")) return nullptr;
    Json processor{{"type", "TemplateProcessing"}};
    const auto add_token = [&](const char* form, const std::string& role, int part) {
      if (!adds(role)) return;
      const std::string token = named(role);
      processor[form].push_back({{"SpecialToken", {{"id", token}, {"type_id", part}}}});
      processor["special_tokens"][token] = {{"id", token}, {"ids", {*id_of(role)}}, {"tokens", {token}}};
    };
    for (const auto& [form, part] : {std::pair("single", 0), std::pair("pair", 0), std::pair("pair", 1)}) {
      add_token(form, "bos", part);
      processor[form].push_back({{"Sequence", {{"id", part == 0 ? "A" : "B"}, {"type_id", part}}}});
      add_token(form, "eos", part);
    }
    return processor;
  }

  std::vector<Vocabulary::Merge> merges() const {
    const char* key = rule_ ? "tokenizer.ggml.merges" : "tokenizer.ggml.scores";
    if (!gguf_.arrays.contains(key)) refuse("its tokenizer lacks '{}'", key);
    const GgufArray& list = gguf_.arrays.at(key);
    return rule_ ? vocabulary_.listed_merges(list) : vocabulary_.merges_by_score(list.numbers());
  }

  Json chat_templates() const {
    const std::string usual = "tokenizer.chat_template";
    Json all = Json::array();
    for (const auto& [key, body] : gguf_.values.items()) {
      if (key == usual || key.starts_with(usual + "."))
        all.push_back(
            {{"name", key == usual ? "default" : key.substr(usual.size() + 1)}, {"template", keys_.word(key, "")}});
    }
    return all;
  }

  const Gguf& gguf_;
  Settings& keys_;
  const Vocabulary& vocabulary_;
  const WordRule* rule_;
};

/// A file has room for few such tokens, so the others are known by their spelling, as in llama.cpp.
Ints ends_of_texts(Settings& keys, const std::optional<Vocabulary>& vocabulary) {
  Ints ids;
  const auto add = [&](int64_t id) {
    if (!std::ranges::contains(ids, id)) ids.push_back(id);
  };
  for (const char* role : {"eos", "eot", "eom"}) {
    if (const Json& id = keys.value(text("tokenizer.ggml.{}_token_id", role));
        id.is_number_integer() && id >= 0 && id < INT32_MAX)
      add(id);
  }
  if (!vocabulary) return ids;
  auto tokens = usual_ends_of_turns([&](const char* token) { return vocabulary->find(token).has_value(); });
  tokens.insert(tokens.end(), {"<|endoftext|>", "<|end_of_text|>"});
  for (const std::string& token : tokens) {
    if (const auto id = vocabulary->find(token); id && vocabulary->is_added(*id)) add(*id);
  }
  return ids;
}

Json generation_settings(Settings& keys, const std::optional<Vocabulary>& vocabulary) {
  Json all = Json::object();
  if (const Ints ends = ends_of_texts(keys, vocabulary); !ends.empty()) all["eos_token_id"] = ends;
  for (const auto& [key, usual] : {std::pair("tokenizer.ggml.bos_token_id", "bos_token_id"),
                                   {"tokenizer.ggml.padding_token_id", "pad_token_id"},
                                   {"general.sampling.top_k", "top_k"},
                                   {"general.sampling.top_p", "top_p"},
                                   {"general.sampling.temp", "temperature"},
                                   {"general.sampling.penalty_repeat", "repetition_penalty"}}) {
    if (keys.has(key)) all[usual] = keys.value(key);
  }
  if (keys.has("general.sampling.temp")) all["do_sample"] = keys.value("general.sampling.temp") != 0;
  return all;
}

}  // namespace

TextFiles text_files_of(const Gguf& gguf, int64_t context, std::vector<std::string>& warnings) {
  Settings keys(gguf.values, gguf.files[0]);
  const std::string kind = keys.word("tokenizer.ggml.model", "none");
  const bool has_pieces = kind == "llama";
  std::optional<Vocabulary> vocabulary;
  if (gguf.arrays.contains("tokenizer.ggml.tokens")) vocabulary.emplace(gguf, has_pieces);
  TextFiles files{{"generation_config.json", json_text(generation_settings(keys, vocabulary))}};
  if (!vocabulary) return files;
  const std::string words = keys.word("tokenizer.ggml.pre", "default");
  const WordRule* rule = kind == "gpt2" ? word_rule(words) : nullptr;
  if (!rule && !has_pieces) {
    warnings.push_back(
        text("its tokenizer is of the kind '{}' with '{}', which is not known; copy the original model's "
             "tokenizer files into the package",
             kind, words));
    return files;
  }
  const TokenizerWriter writer(gguf, keys, *vocabulary, rule);
  files["tokenizer.json"] = writer.tokenizer();
  files["tokenizer_config.json"] = json_text(writer.settings(context));
  return files;
}

}  // namespace onnxsmith
