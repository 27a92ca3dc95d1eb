#include "commands/whisper_samples.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/packer.h"
#include "base/staging.h"
#include "commands/source_runs.h"
#include "execute/editable_model.h"
#include "execute/greedy_search.h"
#include "importers/samples.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Cache = std::vector<Tensor>;
constexpr int64_t frames = 2 * WhisperConfig::positions;

/// Noise at the levels of speech for ten seconds, and then the silence that pads a short sound.
DataSet synthetic_sound(int64_t bins) {
  constexpr double deviation = 0.35;
  constexpr double silence = -0.65;
  std::vector<double> levels = noise({bins, frames}, 1).doubles();
  for (int64_t i = 0; i < std::ssize(levels); ++i)
    levels[i] = i % frames < frames / 3 ? deviation * levels[i] : silence;
  return {.tensors = {{Tensor::from_doubles(ElementType::Float, {1, bins, frames}, levels), whisper::features_name}}};
}

/// Frequent tokens after the usual prompt. Special ones out of their place would make the model amplify any rounding.
Ints synthetic_text(const WhisperConfig& config, const Job& job) {
  constexpr int64_t length = 14;
  Ints tokens = decoder_prompt(generation_settings(job.inputs.processor));
  std::erase_if(tokens, [&](int64_t id) { return id >= config.vocabulary; });
  tokens.append_range(synthetic_tokens(1, length, config.vocabulary).integers() | std::views::drop(1));
  tokens.resize(std::min<size_t>(tokens.size(), config.context));
  return tokens;
}

RawSets users_sounds(const WhisperConfig& config, const Job& job) {
  const Ints dims{1, config.mel_bins, frames};
  if (!holds_tensors(job.inputs.data)) {
    const InputSpec sound{"input_features", {ElementType::Float, Dims(dims.begin(), dims.end())}};
    RawSets made = prepare_raw_data(job.inputs.raw(), {.inputs = {sound}});
    if (made.sets.empty()) throw InputError(made.unfit);
    for (DataSet& set : made.sets) set.tensors.at(0).name = whisper::features_name;
    return made;
  }
  RawSets made;
  for (const DataSet& stored : read_data_sets(job.inputs.data)) {
    const auto all =
        stored.tensors.size() == 1 ? in_element_type(stored.tensors[0].tensor, ElementType::Float) : std::nullopt;
    if (!all || all->rank() != 3 || all->count() == 0 || all->dims()[1] != config.mel_bins || all->dims()[2] != frames)
      throw FileError(stored.origin, text("it needs one array of spectrograms [n, {}, {}]", config.mel_bins, frames));
    for (int64_t row = 0; row < all->dims()[0]; ++row)
      made.sets.push_back({stored.origin, {{sliced(*all, 0, row, 1), whisper::features_name}}});
  }
  return made;
}

DataSet decoder_inputs(const WhisperConfig& config, std::span<const int64_t> tokens, const Cache& cross,
                       const Cache& own = {}) {
  const int64_t heads = config.decoder.heads;
  const Tensor empty = Tensor::filled(ElementType::Float, {1, heads, 0, config.width / heads}, 0);
  DataSet set{"", {{Tensor::from_integers(ElementType::Int32, {1, std::ssize(tokens)}, tokens), "input_ids"}}};
  for (size_t i = 0; i < cross.size(); ++i) {
    set.tensors.push_back({own.empty() ? empty : own[i], whisper::cache_name(whisper::past_self, i)});
    set.tensors.push_back({cross[i], whisper::cache_name(whisper::past_cross, i)});
  }
  return set;
}

/// By a quick draft of the decoder, and without the last token, which no step is fed.
std::vector<Ints> transcripts(const ModelSource& decoder, const std::vector<Cache>& heard, int64_t context,
                              const Job& job) {
  const GreedySearch search(job.inputs.processor, context);
  const Staging scratch(job.output);
  const Path file = scratch.path("draft.onnx");
  write_draft(decoder, file, job);
  EditableModel model(file);
  const InputProfile profile = profile_inputs(model.model(), model.inference());
  Runtime runtime(job.runtime);
  const auto work = [&](const Progress& report) {
    std::vector<Ints> rows;
    try {
      Runnable draft(runtime, file, {.level = Session::Level::Default, .is_timed = true}, job.memory);
      for (const Cache& cross : heard) {
        report("transcribing the sounds", static_cast<double>(rows.size()) / static_cast<double>(heard.size()));
        Feeds held;
        for (size_t i = 0; i < cross.size(); ++i) held[whisper::cache_name(whisper::past_cross, i)] = cross[i].loaded();
        rows.emplace_back(search.run({{draft, profile}, {draft, profile}, held}, 1).at(0)).pop_back();
      }
    } catch (const RunError& error) {
      refuse("it cannot transcribe the data: {}", error.cause());
    }
    return Packer()(rows).bytes();
  };
  const Ending ending = run_in_sandbox(work, job.memory, job.progress);
  if (!ending.answer) refuse("it cannot transcribe the data: {}", ending.cause.text);
  std::vector<Ints> rows;
  Packer{*ending.answer}(rows);
  return rows;
}

}  // namespace

void add_whisper_samples(ModelSource& encoder, ModelSource& decoder, const WhisperConfig& config, const Job& job) {
  // Each of the decoder's sets holds a whole cache of the encoder, which waits on disk.
  constexpr int64_t most_cache_bytes = 2'000'000'000;
  const bool has_data = !job.inputs.data.empty();
  encoder.inputs = has_data ? users_sounds(config, job) : RawSets{{synthetic_sound(config.mel_bins)}};
  const size_t caches = 2 * config.decoder.layers;
  const size_t most = most_cache_bytes / (caches * WhisperConfig::positions * config.width * sizeof(float)) + 1;
  const auto sounds = std::span(encoder.inputs.sets).first(std::min(most, encoder.inputs.sets.size()));
  const std::vector<Cache> heard = last_outputs(encoder, sounds, caches, job);
  if (heard.empty()) return;

  const auto rows =
      has_data ? transcripts(decoder, heard, config.context, job) : std::vector<Ints>{synthetic_text(config, job)};
  RawSets made{.provenance = encoder.inputs.provenance};
  // With sounds and a vocabulary, its logits would be read as letters for each frame, and not as next tokens.
  made.provenance.processor.clear();
  for (const auto& [tokens, cross, sound] : std::views::zip(rows, heard, sounds)) {
    DataSet& set = made.sets.emplace_back(decoder_inputs(config, tokens, cross));
    set.origin = sound.origin;
    set.portion.is_measured = has_data;
  }
  // One token after a cache, and then two.
  const std::span tokens(rows[0]);
  for (size_t count = 1; count <= 2 && count < tokens.size(); ++count) {
    const DataSet prompt = decoder_inputs(config, tokens.first(tokens.size() - count), heard[0]);
    for (const Cache& own : last_outputs(decoder, {&prompt, 1}, caches, job)) {
      made.sets.emplace_back(decoder_inputs(config, tokens.last(count), heard[0], own)).portion = {
          .items = count == 1 ? 1 : 0, .is_measured = false, .is_step = true};
    }
  }
  decoder.inputs = std::move(made);
}

}  // namespace onnxsmith
