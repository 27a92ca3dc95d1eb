#include "commands/encoder_decoder.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "assess/speed.h"
#include "base/error.h"
#include "execute/greedy_search.h"
#include "execute/loading.h"
#include "execute/saved_sets.h"
#include "inputs/resolve_inputs.h"

namespace onnxsmith {
namespace {

bool is_merged(const InputProfile& decoder) {
  return std::ranges::contains(decoder.inputs, "use_cache_branch", &InputSpec::name);
}
bool starts_sequences(const InputProfile& decoder) { return is_merged(decoder) || !takes_cache(decoder); }

uint64_t bytes_in(const Feeds& feeds) {
  return std::ranges::fold_left(feeds, uint64_t{0},
                                [](uint64_t sum, const auto& feed) { return sum + feed.second.byte_size(); });
}

/// Without the last, which no step is fed.
Tensor as_input(const std::vector<Ints>& rows) {
  Ints ids;
  for (const Ints& row : rows) ids.append_range(std::span(row).first(row.size() - 1));
  return Tensor::vector(ids).reshaped({std::ssize(rows), std::ssize(rows[0]) - 1});
}

}  // namespace

/// The models that one transcript needs.
class EncoderDecoder::Loaded {
 public:
  Loaded(const EncoderDecoder& layout, const Path& folder, Runtime& runtime, const Runnable::Setting& setting,
         const MemoryLimit& memory)
      : layout_(layout), search_(layout.inputs_.provenance.processor) {
    const std::set places{layout.encoder_, layout.first_, layout.later_};
    const MemoryLimit share{memory.bytes() / 2};
    for (const size_t place : places)
      models_.try_emplace(place, runtime, files_.emplace_back(folder / layout.files_[place]).path(), setting, share);
  }

  /// What the decoders are fed in every step.
  Feeds encode(const Feeds& feeds) {
    Feeds held{{"encoder_hidden_states", models_.at(layout_.encoder_).run({&feeds, 1}).at(0).at(0).tensors.at(0)}};
    if (feeds.contains("attention_mask")) held["encoder_attention_mask"] = feeds.at("attention_mask");
    return held;
  }

  std::vector<Ints> decode(const Feeds& held, const GreedySearch::Observer& observe = {}) {
    const auto decoder = [&](size_t place) { return DecoderModel{models_.at(place), layout_.profiles_[place]}; };
    return search_.run({decoder(layout_.first_), decoder(layout_.later_), held},
                       held.at("encoder_hidden_states").dims().at(0), observe);
  }

  /// In the runtime so far; NaN unless all run as a whole.
  double seconds() const {
    return std::ranges::fold_left(
        models_, 0.0, [](double sum, const auto& each) { return sum + each.second.seconds().value_or(NAN); });
  }

 private:
  const EncoderDecoder& layout_;
  GreedySearch search_;
  std::deque<RunnableFile> files_;
  std::map<size_t, Runnable> models_;
};

std::optional<EncoderDecoder> EncoderDecoder::find(const ModelFolder& folder,
                                                   const std::vector<InputProfile>& profiles) {
  const auto place_of = [&](const auto& test) {
    return static_cast<size_t>(std::ranges::find_if(profiles, test) - profiles.begin());
  };
  EncoderDecoder found;
  found.root_ = folder.root;
  found.files_ =
      folder.components | std::views::transform(&ModelFolder::Component::file) | std::ranges::to<std::vector>();
  found.profiles_ = profiles;
  found.encoder_ = place_of(std::not_fn(follows_encoder));
  // Clients prefer a merged decoder.
  found.first_ = found.later_ = place_of(is_merged);
  if (found.first_ == profiles.size()) {
    found.first_ = place_of([](const InputProfile& each) { return follows_encoder(each) && !takes_cache(each); });
    found.later_ = place_of(takes_cache) == profiles.size() ? found.first_ : place_of(takes_cache);
  }
  if (found.first_ == profiles.size() || std::ranges::count_if(profiles, follows_encoder) + 1 != std::ssize(profiles))
    return std::nullopt;
  return found;
}

std::map<size_t, RawSets> EncoderDecoder::feed(const RawSets& inputs, const Job& job) {
  // Each step has the encoder's whole cache.
  constexpr uint64_t most_step_bytes = 400'000'000;
  InputRequest request = job.inputs;
  request.built = inputs;
  inputs_ = resolve_inputs(request, profiles_[encoder_], 0);
  const auto& samples = inputs_.measured;
  Runtime runtime(job.runtime);
  const SavedSets saved;
  const auto decoders = std::views::iota(size_t{0}, profiles_.size()) |
                        std::views::filter([&](size_t place) { return place != encoder_; }) |
                        std::ranges::to<std::vector>();
  const auto work = [&](const Progress& report) {
    try {
      Loaded original(*this, root_, runtime, {.level = Session::Level::Default}, job.memory);
      uint64_t step_bytes = 0;
      for (size_t number = 0, steps = 0; number < samples.size(); ++number) {
        report("running the original", static_cast<double>(number) / static_cast<double>(samples.size()));
        const Feeds held = original.encode(samples[number].feeds);
        const auto rows = original.decode(held, [&](const Generation& generation, const Tensor& ids, int64_t step) {
          constexpr int64_t spacing = 11;
          const bool is_due =
              step % spacing == static_cast<int64_t>(number + 1) % spacing && samples[number].portion.calibrates;
          if (!is_due || (steps >= 2 && step_bytes > most_step_bytes)) return;
          for (const size_t place : decoders) {
            if (!takes_cache(profiles_[place])) continue;
            const Feeds feeds = generation.feeds_for(ids, profiles_[place]);
            step_bytes += bytes_in(feeds);
            saved.save(text("steps {}", place), steps, feeds);
          }
          ++steps;
        });
        for (const size_t place : decoders) {
          if (starts_sequences(profiles_[place]))
            saved.save(text("whole {}", place), number, prompt_feeds(profiles_[place], as_input(rows), held));
        }
      }
    } catch (const RunError& error) {
      return error.cause();
    }
    return std::string();
  };
  const Ending ending = run_in_sandbox(work, job.memory, job.progress);
  if (ending.answer != "")
    throw FileError(
        root_, "its encoder and decoder do not run together on the data: " + ending.answer.value_or(ending.cause.text));
  std::map<size_t, RawSets> fed;
  for (const size_t place : decoders) {
    RawSets& own = fed[place] = {saved.read(text("whole {}", place)), inputs.provenance};
    for (auto&& [set, sample] : std::views::zip(own.sets, samples)) {
      set.origin = sample.origin;
      // One with a cache is timed by the token.
      set.portion = {.items = sample.portion.items,
                     .calibrates = sample.portion.calibrates,
                     .is_measured = !takes_cache(profiles_[place])};
    }
    for (DataSet& step : saved.read(text("steps {}", place))) {
      step.origin = text("a step of decoding {}", job.inputs.data.string());
      step.portion = {.is_step = true};
      own.sets.push_back(std::move(step));
    }
    if (own.sets.empty()) fed.erase(place);
  }
  return fed;
}

Assessment EncoderDecoder::assess(const Path& result, Runtime& runtime, const Venue& venue, bool was_calibrated) const {
  const auto& samples = inputs_.measured;
  const auto measure = [&](const Progress& report) {
    Findings found{.scores = {Quality::Task::Words}};
    Loaded original(*this, root_, runtime, venue.for_original(), venue.memory);
    Loaded candidate(*this, result, runtime, venue.setting, venue.memory);
    std::array<std::vector<Ints>, 2> written;
    Race race([&](bool is_result, size_t input) {
      Loaded& models = is_result ? candidate : original;
      const double start = models.seconds();
      written.at(is_result ? 1 : 0) = models.decode(models.encode(samples[input].feeds));
      return venue.why_untimed.empty() && !std::isnan(start) ? models.seconds() - start : 0;
    });
    for (size_t number = 0; number < samples.size(); ++number) {
      report("measuring speed and quality", static_cast<double>(number) / static_cast<double>(samples.size()));
      race.round(number);
      for (int64_t row = 0; row < items_in(samples[number]); ++row)
        found.scores.transcripts.push_back({number, written[0].at(row), written[1].at(row)});
    }
    found.run = race.finish(samples.size(), 1);
    return found;
  };
  return assess_in_sandbox(measure, venue, inputs_, {.measures_quality = true, .was_calibrated = was_calibrated});
}

}  // namespace onnxsmith
