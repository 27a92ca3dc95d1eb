#include "execute/decoder_inputs.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"
#include "base/packer.h"
#include "base/random.h"
#include "execute/generation.h"
#include "execute/loading.h"
#include "execute/saved_sets.h"
#include "inputs/raw_data.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

int64_t drawn_from(std::vector<float>& logits, RandomNumbers& random) {
  constexpr int64_t steps = int64_t{1} << 40U;
  const float peak = std::ranges::max(logits);
  double total = 0;
  for (float& each : logits) total += each = std::exp(each - peak);
  double left = total * static_cast<double>(random.between(0, steps - 1)) / steps;
  const auto found = std::ranges::find_if(logits, [&](float each) { return (left -= each) < 0; });
  return std::min(found - logits.begin(), std::ssize(logits) - 1);
}

/// Rows need no padding: each is fed its own prompt for as long as that lasts. One that ends goes on with the next.
void write_on(DecoderModel decoder, std::span<Ints> rows, const std::function<Ints()>& next_prompt, const Ints& ends,
              size_t length, RandomNumbers& random, const std::function<void()>& step_done) {
  Generation generation(decoder, decoder);
  for (Ints& row : rows) row = next_prompt();
  size_t written = 0;
  try {
    for (; written < length; ++written) {
      auto logits = generation.append(token_column(
          rows | std::views::transform([&](const Ints& row) { return row[written]; }) | std::ranges::to<Ints>()));
      for (auto&& [row, own] : std::views::zip(rows, logits)) {
        if (row.size() > written + 1) continue;
        row.push_back(drawn_from(own, random));
        if (std::ranges::contains(ends, row.back())) row.append_range(next_prompt());
      }
      step_done();
    }
  } catch (const RunError&) {
    // Its context is full, and no config.json said so.
    constexpr size_t shortest_context = 16;
    if (written < shortest_context) throw;
  }
  for (Ints& row : rows) row.resize(written);
}

const InputSpec& token_input(const InputProfile& profile) {
  return *std::ranges::find(profile.inputs, "input_ids", &InputSpec::name);
}

}  // namespace

bool continues_text(const InputProfile& profile) {
  const Feeds feeds = prompt_feeds(profile, token_column({0}));
  return feeds.contains("input_ids") && !follows_encoder(profile) && token_input(profile).facts.rank() == 2 &&
         std::ranges::all_of(profile.inputs,
                             [&](const InputSpec& input) { return feeds.contains(input.name) || input.default_value; });
}

std::vector<Ints> generate_text(Runtime& runtime, const Path& model, const InputProfile& profile,
                                const std::vector<Path>& processor, const MemoryLimit& memory,
                                const Progress& progress) {
  constexpr size_t texts = 64;
  constexpr int64_t usual_batch = 32;
  const Json settings = generation_settings(processor);
  const Json context = settings.value("max_position_embeddings", settings.value("n_positions", Json()));
  // Without a cache, each token costs as much as the whole text.
  const size_t length = std::min<size_t>(takes_cache(profile) ? 192 : 48,
                                         context.is_number_unsigned() ? context.get<size_t>() : SIZE_MAX);
  const InputSpec& tokens = token_input(profile);
  const int64_t vocabulary = tokens.limits.empty() ? INT64_MAX : tokens.limits[0].constant().value_or(INT64_MAX);
  std::vector<Ints> prompts = has_tokenizer(processor) ? built_in_prompts(processor) : std::vector<Ints>{};
  std::erase_if(prompts, [&](const Ints& each) { return each.empty() || std::ranges::max(each) >= vocabulary; });
  const Ints ends = end_tokens(settings);
  if (prompts.empty())
    prompts = {
        {settings.value("bos_token_id", Json()).is_number_unsigned() ? settings["bos_token_id"].get<int64_t>() : 0}};

  const RunnableFile file(model);
  const auto work = [&](const Progress& report) {
    std::vector<Ints> rows(texts);
    try {
      Runnable runnable(runtime, file.path(), {.level = Session::Level::Default, .is_timed = true}, memory);
      RandomNumbers random(texts);
      size_t taken = 0;
      double done = 0;
      for (const auto batch : rows | std::views::chunk(tokens.facts.shape->front().constant().value_or(usual_batch))) {
        write_on(
            {runnable, profile}, batch, [&] { return prompts[taken++ % prompts.size()]; }, ends, length, random,
            [&] {
              report("writing text to calibrate on",
                     done += static_cast<double>(batch.size()) / static_cast<double>(texts * length));
            });
      }
    } catch (const RunError& error) {
      refuse("it cannot write text to calibrate on ({}); give real inputs with --data", error.cause());
    }
    return Packer()(rows).bytes();
  };
  const Ending ending = run_in_sandbox(work, memory, progress);
  if (!ending.answer)
    refuse("it cannot write text to calibrate on ({}); give real inputs with --data", ending.cause.text);
  std::vector<Ints> rows;
  Packer{*ending.answer}(rows);
  return rows;
}

std::vector<Sample> samples_of_text(const std::vector<Ints>& rows, const InputProfile& profile) {
  std::vector<Sample> samples;
  const int64_t batch = token_input(profile).facts.shape->front().constant().value_or(1);
  for (const auto some : rows | std::views::chunk(batch)) {
    const Tensor ids = Tensor::vector(some | std::views::join | std::ranges::to<Ints>());
    if (std::ssize(some) == batch)
      samples.emplace_back("its own text", prompt_feeds(profile, ids.reshaped({batch, ids.count() / batch})));
  }
  return samples;
}

std::optional<Sample> step_after(const Sample& prompt, Runtime& runtime, const Path& model, const InputProfile& profile,
                                 const MemoryLimit& memory) {
  const Tensor& ids = prompt.feeds.at("input_ids");
  const int64_t past = ids.dims().at(1) - 1;
  if (past < 1 || ids.dims()[0] > 1) return std::nullopt;
  const RunnableFile file(model);
  const SavedSets saved;
  const auto work = [&](const Progress&) {
    try {
      Runnable runnable(runtime, file.path(), {}, memory);
      Generation generation({runnable, profile}, {runnable, profile});
      generation.append(sliced(ids, 1, 0, past));
      const Feeds feeds = generation.feeds_for(sliced(ids, 1, past, 1), profile);
      runnable.run({&feeds, 1});
      saved.save("step", 0, feeds);
    } catch (const RunError& error) {
      return error.cause();
    }
    return std::string();
  };
  if (run_in_sandbox(work, memory, no_progress).answer != "") return std::nullopt;
  Sample step{.origin = prompt.origin, .portion = {.is_step = true}};
  const std::vector<DataSet> sets = saved.read("step");
  for (const NamedTensor& each : sets.at(0).tensors) step.feeds[each.name] = each.tensor;
  return step;
}

}  // namespace onnxsmith
