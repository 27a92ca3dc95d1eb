#include "execute/greedy_search.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace onnxsmith {
namespace {

/// A single one, a list or the values of an object.
Ints tokens_at(const Json& settings, const char* pointer) {
  Ints ids;
  for (const Json& id : settings.value(Json::json_pointer(pointer), Json())) {
    if (id.is_number_unsigned()) ids.push_back(id);
  }
  return ids;
}

int64_t best_of(std::vector<float> logits, const Ints& allowed, const Ints& forbidden) {
  const auto logit = [&](int64_t id) { return id < std::ssize(logits) ? logits[id] : -INFINITY; };
  if (!allowed.empty()) return std::ranges::max(allowed, {}, logit);
  for (const int64_t id : forbidden) {
    if (id < std::ssize(logits)) logits[id] = -INFINITY;
  }
  return std::ranges::max_element(logits) - logits.begin();
}

}  // namespace

GreedySearch::GreedySearch(const std::vector<Path>& processor) {
  constexpr int64_t usual_length = 128;
  constexpr int64_t most_tokens = 448;
  const Json settings = generation_settings(processor);
  prompt_ = tokens_at(settings, "/decoder_start_token_id");
  if (prompt_.empty())
    throw FileError(processor.at(0), "neither generation_config.json nor config.json has a decoder_start_token_id");
  languages_ = tokens_at(settings, "/lang_to_id");
  if (!languages_.empty()) prompt_.push_back(any_language);
  for (const char* forced : {"/task_to_id/transcribe", "/no_timestamps_token_id", "/forced_bos_token_id"})
    prompt_.append_range(tokens_at(settings, forced));
  ends_ = end_tokens(settings);
  suppressed_ = tokens_at(settings, "/suppress_tokens");
  suppressed_at_first_ = tokens_at(settings, "/begin_suppress_tokens");
  suppressed_at_first_.append_range(suppressed_);
  // The default of 20 is no one's choice.
  const Ints length = tokens_at(settings, "/max_length");
  longest_ = length.empty() || length[0] == 20 ? usual_length : std::min(length[0], most_tokens);
}

std::vector<Ints> GreedySearch::run(Generation generation, int64_t batch, const Observer& observe) const {
  std::vector rows(batch, Ints{prompt_[0]});
  const auto has_ended = [&](const Ints& row) {
    return row.size() > prompt_.size() && std::ranges::contains(ends_, row.back());
  };
  for (size_t place = 1; place < longest_ && !std::ranges::all_of(rows, has_ended); ++place) {
    Ints last;
    for (const Ints& row : rows) last.push_back(row.back());
    if (observe && place > 1) observe(generation, token_column(last), static_cast<int64_t>(place));
    auto logits = generation.append(token_column(last));
    for (auto&& [row, own] : std::views::zip(rows, logits)) {
      if (place < prompt_.size()) {
        row.push_back(prompt_[place] == any_language ? best_of(own, languages_, {}) : prompt_[place]);
      } else {
        row.push_back(has_ended(row)
                          ? row.back()
                          : best_of(std::move(own), {}, place == prompt_.size() ? suppressed_at_first_ : suppressed_));
      }
    }
  }
  return rows;
}

}  // namespace onnxsmith
