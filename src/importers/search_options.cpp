#include "importers/search_options.h"

#include <algorithm>

#include "base/error.h"

namespace onnxsmith {
namespace {

constexpr int64_t most_beams = 32;
/// The runtime sets 2 * max_length^2 bytes aside for each beam.
constexpr int64_t longest_with_beams = 4096;

int64_t length_in(Settings& settings, const SearchLimits& limits) {
  // Old files spell out transformers' default, and a count of new tokens overrides it there.
  constexpr int64_t of_transformers = 20;
  const int64_t length = settings.count("max_length", of_transformers);
  return length == of_transformers || settings.mentions("max_new_tokens") ? limits.safe_length
                                                                          : std::min(length, limits.safe_length);
}

Json carried_over(Settings& settings, const SearchLimits& limits) {
  const auto number = [&](const char* key) { return settings.value(key) == 0 ? 0 : settings.real(key, 1); };
  Json search{{"max_length", length_in(settings, limits)},
              {"past_present_share_buffer", limits.shares_cache_buffer},
              {"do_sample", settings.flag("do_sample", false)},
              {"temperature", number("temperature")},
              {"top_k", std::clamp<int64_t>(settings.integer("top_k", 50), 0, limits.vocabulary)},
              {"top_p", std::min(number("top_p"), 1.0)},
              {"repetition_penalty", number("repetition_penalty")}};
  for (const char* key : {"min_length", "no_repeat_ngram_size"}) {
    if (settings.integer(key, 0) > 0) search[key] = settings.integer(key, 0);
  }
  for (const char* key : {"num_beams", "num_return_sequences"}) {
    if (settings.count(key, 1) > 1) search[key] = settings.count(key);
  }
  if (const Json& penalty = settings.value("length_penalty"); !penalty.is_null()) {
    if (!penalty.is_number() || !std::isfinite(penalty.get<double>()))
      settings.refuse_key("length_penalty", "must be a number");
    search["length_penalty"] = penalty;
  }
  // The runtime's default is true, and it has no "never".
  if (settings.has("early_stopping") || search.contains("num_beams"))
    search["early_stopping"] = settings.value("early_stopping") != "never" && settings.flag("early_stopping", false);
  return search;
}

}  // namespace

Json search_options(Settings& settings, const SearchLimits& limits, const Json& asked,
                    std::vector<std::string>& warnings) {
  Json search = carried_over(settings, limits);
  search.update(asked.is_null() ? Json::object() : asked);
  const auto count = [&](const char* key) { return search.value(key, int64_t{0}); };
  const auto change = [&](const char* key, const Json& value, const std::string& reason) {
    if (asked.contains(key)) refuse("--search: {} cannot be {}, since {}", key, search[key].dump(), reason);
    warnings.push_back(
        text("{} is {} in genai_config.json, not {}, since {}", key, value.dump(), search[key].dump(), reason));
    search[key] = value;
  };
  if (count("max_length") > limits.context)
    change("max_length", limits.context, text("the context has {} positions", limits.context));
  if (count("top_k") > limits.vocabulary)
    change("top_k", limits.vocabulary, text("there are {} tokens", limits.vocabulary));
  if (search["past_present_share_buffer"] == true && !limits.shares_cache_buffer)
    change("past_present_share_buffer", false, "this model's KV cache grows");
  if (count("no_repeat_ngram_size") > 0 && limits.provider == "cuda")
    change("no_repeat_ngram_size", 0, "onnxruntime-genai does not have it on CUDA");
  // DirectML's provider captures one by default.
  if (count("num_beams") > 1 && (limits.captures_graph || limits.provider == "dml"))
    change("num_beams", 1, "beams cannot share the one cache buffer of a captured graph");
  if (count("num_beams") > 1 && search["do_sample"] == true) {
    const std::string reason = "onnxruntime-genai does not sample beams";
    asked.contains("num_beams") ? change("do_sample", false, reason) : change("num_beams", 1, reason);
  }
  if (count("num_beams") > most_beams) change("num_beams", most_beams, "onnxruntime-genai takes no more");
  const int64_t beams = std::max<int64_t>(count("num_beams"), 1);
  if (count("num_return_sequences") > beams)
    change("num_return_sequences", beams, "onnxruntime-genai returns at most one for each beam");
  if (beams > 1 && count("max_length") > longest_with_beams && !asked.contains("max_length"))
    change("max_length", longest_with_beams, "the memory for beams grows with its square");
  if (beams > 1 && settings.value("early_stopping") == "never" && !asked.contains("early_stopping"))
    warnings.emplace_back("early_stopping is false in genai_config.json, since onnxruntime-genai has no 'never'");
  return search;
}

void warn_of_lost_keys(Settings& generation, std::vector<std::string>& warnings) {
  generation.ignore({"use_cache", "cache_implementation", "transformers_version"});
  const Json neutral{{"diversity_penalty", 0},
                     {"encoder_no_repeat_ngram_size", 0},
                     {"encoder_repetition_penalty", 1},
                     {"epsilon_cutoff", 0},
                     {"eta_cutoff", 0},
                     {"min_p", 0},
                     {"num_beam_groups", 1},
                     {"typical_p", 1}};
  auto keys = generation.unread();
  std::erase_if(keys, [&](const std::string& key) {
    return key.starts_with('_') || (neutral.contains(key) && neutral[key] == generation.value(key));
  });
  if (!keys.empty())
    warnings.push_back(text("genai_config.json leaves out these keys of generation_config.json: {}", join(keys, ", ")));
}

}  // namespace onnxsmith
