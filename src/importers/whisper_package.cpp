#include "importers/whisper_package.h"

#include "base/error.h"
#include "importers/genai_config.h"
#include "importers/genai_package.h"
#include "importers/search_options.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr int64_t window = 400;
constexpr int64_t hop = 160;
constexpr int64_t seconds = 30;
constexpr int64_t sampling_rate = 16000;

/// transformers 5 keeps it inside the processor's file.
void check_feature_extractor(const Path& folder, int64_t mel_bins) {
  Settings processor = Settings::if_present(folder / "processor_config.json");
  Settings extractor = processor.has("feature_extractor") ? processor.section("feature_extractor")
                                                          : Settings::if_present(folder / "preprocessor_config.json");
  for (const auto& [key, usual] :
       {std::pair("n_fft", window), {"hop_length", hop}, {"chunk_length", seconds}, {"sampling_rate", sampling_rate}})
    extractor.expect(key, usual);
  if (extractor.count("feature_size", mel_bins) != mel_bins)
    extractor.refuse_key("feature_size", text("num_mel_bins in config.json is {}", mel_bins));
}

Json processor_config(int64_t mel_bins) {
  const auto step = [](const char* name, const char* type, const Json& attributes) {
    return Json{{"operation", {{"name", name}, {"type", type}, {"attrs", attributes}}}};
  };
  const Json steps = Json::array(
      {step("audio_decoder", "AudioDecoder", {{"target_sample_rate", sampling_rate}, {"stereo_to_mono", 1}}),
       step("STFT", "STFTNorm", {{"n_fft", window}, {"frame_length", window}, {"hop_length", hop}}),
       step("log_mel_spectrogram", "LogMelSpectrum",
            {{"chunk_size", seconds}, {"hop_length", hop}, {"n_fft", window}, {"n_mel", mel_bins}})});
  return {{"feature_extraction", {{"sequence", steps}}}};
}

Json model_entry(const char* file, const WhisperConfig::Stack& stack, int64_t width, const std::string& provider) {
  return {{"session_options", session_options(provider)},
          {"filename", file},
          {"head_size", width / stack.heads},
          {"hidden_size", width},
          {"num_attention_heads", stack.heads},
          {"num_hidden_layers", stack.layers},
          {"num_key_value_heads", stack.heads}};
}

void name_cache(Json& names, const std::string& role, const whisper::CacheNames& cache) {
  names[role + "_key_names"] = cache[0];
  names[role + "_value_names"] = cache[1];
}

}  // namespace

WhisperFiles::WhisperFiles(Path folder, Settings& config, const WhisperConfig& whisper, std::string provider,
                           Json runtime_config, std::vector<std::string>& warnings)
    : folder_(std::move(folder)), provider_(std::move(provider)), runtime_config_(std::move(runtime_config)) {
  refuse_graph_capture(runtime_config_);
  check_feature_extractor(folder_, whisper.mel_bins);
  Settings stored = Settings::if_present(folder_ / "generation_config.json");
  // As in transformers, config.json counts only where there is no file for these.
  Settings& generation = fs::exists(stored.file()) ? stored : config;
  const auto first_or = [&](const char* key, int64_t fallback) {
    const Ints ids = ids_at(generation.has(key) ? generation : config, key);
    return ids.empty() || ids[0] >= whisper.vocabulary ? fallback : ids[0];
  };
  const int64_t end = first_or("eos_token_id", whisper.vocabulary - 1);
  if (first_or("eos_token_id", -1) < 0)
    warnings.emplace_back("no file names an end-of-sequence token of the vocabulary, so eos_token_id is its last");
  tokens_ = {{"bos_token_id", first_or("bos_token_id", end)},
             {"eos_token_id", end},
             {"pad_token_id", first_or("pad_token_id", end)}};
  search_ = search_options(generation, {whisper.vocabulary, whisper.context, whisper.context, provider_},
                           runtime_config_.value("search", Json::object()), warnings);
  if (!generation.value("suppress_tokens").empty() || !generation.value("begin_suppress_tokens").empty())
    warnings.emplace_back(
        "onnxruntime-genai has no suppress_tokens, so a transcript may have notes such as (music) that transformers "
        "would leave out");
  if (&generation == &stored) {
    // The caller's prompt chooses the language, the task and the timestamps.
    stored.ignore({"alignment_heads", "begin_suppress_tokens", "decoder_start_token_id", "forced_decoder_ids",
                   "is_multilingual", "lang_to_id", "language", "max_initial_timestamp_index", "no_timestamps_token_id",
                   "prev_sot_token_id", "return_timestamps", "task", "task_to_id"});
    warn_of_lost_keys(stored, warnings);
  }
  if (!fs::exists(folder_ / "tokenizer.json") || !fs::exists(folder_ / "tokenizer_config.json"))
    warnings.emplace_back(
        "onnxruntime-genai's processor needs tokenizer.json and tokenizer_config.json, and the checkpoint does not "
        "have both");
}

size_t WhisperFiles::write(const WhisperConfig& whisper, const Path& destination) const {
  fs::create_directories(destination);
  Json encoder = model_entry(whisper_encoder_file, whisper.encoder, whisper.width, provider_);
  encoder["inputs"]["audio_features"] = whisper::features_name;
  encoder["outputs"]["encoder_hidden_states"] = whisper::hidden_name;
  name_cache(encoder["outputs"], "cross_present", whisper::present_cross);
  Json decoder = model_entry(whisper_decoder_file, whisper.decoder, whisper.width, provider_);
  decoder["inputs"]["input_ids"] = "input_ids";
  name_cache(decoder["inputs"], "past", whisper::past_self);
  name_cache(decoder["inputs"], "cross_past", whisper::past_cross);
  decoder["outputs"]["logits"] = "logits";
  name_cache(decoder["outputs"], "present", whisper::present_self);
  Json model{{"type", "whisper"},
             {"context_length", whisper.context},
             {"vocab_size", whisper.vocabulary},
             {"encoder", encoder},
             {"decoder", decoder}};
  model.update(tokens_);
  write_json(with_runtime_config({{"model", model}, {"search", search_}}, runtime_config_),
             destination / "genai_config.json");
  write_json(processor_config(whisper.mel_bins), destination / "audio_processor_config.json");
  return 2 + copy_tokenizer([&](const std::string& name) { return folder_ / name; }, destination);
}

}  // namespace onnxsmith
