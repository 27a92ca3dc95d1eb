#include "execute/greedy_search.h"

#include <algorithm>
#include <cmath>
#include <ranges>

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

Ints decoder_prompt(const Json& settings) {
  Ints prompt = tokens_at(settings, "/decoder_start_token_id");
  prompt.append_range(tokens_at(settings, "/lang_to_id") | std::views::take(1));
  for (const char* forced : {"/task_to_id/transcribe", "/no_timestamps_token_id", "/forced_bos_token_id"})
    prompt.append_range(tokens_at(settings, forced));
  return prompt;
}

GreedySearch::GreedySearch(const std::vector<Path>& processor, int64_t most_tokens) {
  constexpr int64_t usual_length = 128;
  const Json settings = generation_settings(processor);
  if (tokens_at(settings, "/decoder_start_token_id").size() != 1)
    throw FileError(processor.at(0), "neither generation_config.json nor config.json has a decoder_start_token_id");
  languages_ = tokens_at(settings, "/lang_to_id");
  prompt_ = decoder_prompt(settings);
  ends_ = end_tokens(settings);
  suppressed_ = tokens_at(settings, "/suppress_tokens");
  suppressed_at_first_ = tokens_at(settings, "/begin_suppress_tokens");
  suppressed_at_first_.append_range(suppressed_);
  // The default of 20 is no one's choice.
  const Ints length = tokens_at(settings, "/max_length");
  longest_ = std::min(length.empty() || length[0] == 20 ? usual_length : length[0], most_tokens);
}

std::vector<Ints> GreedySearch::run(Generation generation, int64_t batch, const Observer& observe) const {
  std::vector rows(batch, prompt_);
  if (!languages_.empty()) {
    auto logits = Generation(generation).append(token_column(Ints(batch, prompt_[0])));
    for (auto&& [row, own] : std::views::zip(rows, logits)) row[1] = best_of(own, languages_, {});
  }
  const auto has_ended = [&](const Ints& row) {
    return row.size() > prompt_.size() && std::ranges::contains(ends_, row.back());
  };
  Tensor ids = Tensor::vector(rows | std::views::join | std::ranges::to<Ints>()).reshaped({batch, std::ssize(prompt_)});
  for (int64_t step = 0; step == 0 || (rows[0].size() < longest_ && !std::ranges::all_of(rows, has_ended)); ++step) {
    if (observe && step > 0) observe(generation, ids, step);
    auto logits = generation.append(ids);
    Ints next;
    for (auto&& [row, own] : std::views::zip(rows, logits)) {
      next.push_back(has_ended(row) ? row.back()
                                    : best_of(std::move(own), {}, step == 0 ? suppressed_at_first_ : suppressed_));
      row.push_back(next.back());
    }
    ids = token_column(next);
  }
  return rows;
}

}  // namespace onnxsmith
