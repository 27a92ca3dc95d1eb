#include "assess/quality.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "assess/boxes.h"
#include "execute/generation.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using enum Quality::Task;
using Floats = std::vector<float>;

constexpr int64_t neighbours = 10;

const Tensor* floats_in(const Output& output) {
  const bool is_plain = output.tensors.size() == 1 && has_float_kernels(output.tensors[0].type());
  return is_plain && output.tensors[0].count() > 0 ? output.tensors.data() : nullptr;
}

Floats row_of(const Tensor& tensor, int64_t row, int64_t width) {
  Floats numbers(width);
  converted(tensor, ElementType::Float).read(row * width * sizeof(float), std::as_writable_bytes(std::span(numbers)));
  return numbers;
}

int64_t best_in(const Floats& row) { return std::ranges::max_element(row) - row.begin(); }

bool are_probabilities(const Floats& row) {
  constexpr double rounding = 1e-2;
  return row.size() > 1 && std::ranges::min(row) >= 0 &&
         std::abs(std::ranges::fold_left(row, 0.0, std::plus{}) - 1) < rounding;
}

/// Without axes of size 1 between the first and the last, as a pooled convolution has them at its end.
Ints plain_dims(const Tensor& tensor) {
  const Ints& dims = tensor.dims();
  if (dims.size() == 1) return {dims[0], 1};
  return dims.size() == 4 && dims[2] == 1 && dims[3] == 1 ? Ints{dims[0], dims[1]} : dims;
}

void normalize(Floats& vector) {
  const float length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
  for (float& each : vector) each = length > 0 && std::isfinite(length) ? each / length : 0;
}

std::vector<Score> scores_of_words(const Scores& found, const std::vector<Path>& processor) {
  std::vector<Ints> rows;
  for (const Transcripts& each : found.transcripts) rows.append_range(std::array{each.wanted, each.got});
  const auto words = words_in(rows, processor, found.is_by_frame);
  std::vector<Score> scores;
  for (const auto& [i, each] : std::views::enumerate(found.transcripts)) {
    const auto count = static_cast<double>(words[2 * i].size());
    scores.push_back({each.sample, count - static_cast<double>(word_errors(words[2 * i], words[2 * i + 1])), count});
  }
  return scores;
}

}  // namespace

static void pack(Packer& packer, Transcripts& each) { packer(each.sample, each.wanted, each.got); }

void pack(Packer& packer, Scores& scores) {
  packer(scores.task, scores.has_divergence, scores.scores, scores.transcripts, scores.is_by_frame, scores.cosine,
         scores.unseen_cosine, scores.lacks_inputs);
}

int64_t items_in(const Sample& sample) {
  if (sample.portion.items > 0) return sample.portion.items;
  const auto batched = std::ranges::find_if(sample.feeds, [](const auto& feed) { return feed.second.rank() > 1; });
  return batched == sample.feeds.end() ? 1 : batched->second.dims()[0];
}

int64_t word_errors(const std::vector<std::string>& wanted, const std::vector<std::string>& got) {
  Ints costs(got.size() + 1);
  std::ranges::iota(costs, 0);
  for (const std::string& word : wanted) {
    int64_t diagonal = costs[0]++;
    for (size_t i = 0; i < got.size(); ++i)
      diagonal = std::exchange(costs[i + 1], std::min({costs[i] + 1, costs[i + 1] + 1, diagonal + (word != got[i])}));
  }
  return costs.back();
}

void QualityMeter::choose_task(const Sample& sample, const std::vector<Output>& outputs) {
  const Provenance& source = inputs_.provenance;
  const auto has_pictures = [](const auto& feed) { return feed.second.rank() == 4 && !feed.first.starts_with("past"); };
  const bool sees = source.kind == "pictures" || std::ranges::any_of(sample.feeds, has_pictures);
  const bool reads = source.is_text() || (!sees && source.kind.empty() && mask_input(inputs_.profile));
  output_ = "";
  if (clues_.stated == "outputs") return;
  if (sees && clues_.stated.empty() && boxes_in(outputs, 0)) return void(found_.task = Boxes);
  const auto with_rank = [&](size_t rank) {
    return std::ranges::find_if(outputs, [&](const Output& each) {
      return floats_in(each) && plain_dims(each.tensors[0]).size() == rank &&
             each.tensors[0].dims()[0] >= items_in(sample);
    });
  };
  const auto vectors = with_rank(2);
  const auto states = with_rank(3);
  const auto first = std::min(vectors, states);
  if (first == outputs.end()) return;
  const int64_t width = plain_dims(first->tensors[0]).back();
  gives_probabilities_ = are_probabilities(row_of(first->tensors[0], 0, width));
  const bool is_last_layer = std::ranges::contains(clues_.logit_outputs, first->name) &&
                             !first->name.contains("embed") && !first->name.contains("feat");
  const bool seems_head =
      !source.is_for_embedding && !clues_.pooling && (gives_probabilities_ || first->name == "logits" || is_last_layer);
  const bool has_head = clues_.stated.empty() ? seems_head : clues_.stated == "classes";
  output_ = first->name;
  if (first == vectors && width == 1) {
    found_.task = reads ? Ranking : Outputs;
  } else if (has_head && first == vectors) {
    found_.task = Classes;
  } else if (has_head && source.kind == "sounds" && processor_files(source.processor).contains("vocab.json")) {
    found_.task = Words;
  } else if (has_head && width > 1 && (reads || !clues_.stated.empty() || takes_cache(inputs_.profile))) {
    const auto has_its_table = [&](const InputSpec& input) { return std::ranges::contains(input.limits, Dim(width)); };
    constexpr int64_t most_labels = 1000;
    const bool gives_tokens = takes_cache(inputs_.profile) ||
                              (width > most_labels && std::ranges::any_of(inputs_.profile.inputs, has_its_table));
    found_.task = gives_tokens ? NextTokens : Labels;
  } else if (!has_head &&
             (reads || !clues_.stated.empty() || (sees && (vectors != outputs.end() || source.is_for_embedding)))) {
    found_.task = Neighbours;
    // BERT's pooler is trained for something else, so a text's own vector counts only where it is the embedding.
    const bool prefers_vector =
        vectors != outputs.end() && (!reads || vectors->name != "pooler_output" || states == outputs.end());
    if (prefers_vector) output_ = vectors->name;
    if (!clues_.pooling) clues_.pooling = {reads ? Summary::Kind::Mean : Summary::Kind::FirstToken};
  }
}

std::vector<double> QualityMeter::mask_for(const Sample& sample, const Tensor& output) const {
  const InputSpec* input = mask_input(inputs_.profile);
  const Ints sizes{output.dims()[0], plain_dims(output).size() == 3 ? output.dims()[1] : 1};
  const bool fits = input && sample.feeds.contains(input->name) && sample.feeds.at(input->name).dims() == sizes;
  return fits ? sample.feeds.at(input->name).doubles() : std::vector<double>(sizes[0] * sizes[1], 1);
}

void QualityMeter::add_rows(size_t sample, const Tensor& wanted, const Tensor& got) {
  const int64_t width = plain_dims(wanted).back();
  const std::vector<double> mask = mask_for(inputs_.measured[sample], wanted);
  Score& score = found_.scores.emplace_back(sample);
  found_.has_divergence = true;
  for (int64_t row = 0; row < std::ssize(mask) / wanted.dims()[0] * items_in(inputs_.measured[sample]); ++row) {
    if (mask[row] == 0) continue;
    Floats left = row_of(wanted, row, width);
    Floats right = row_of(got, row, width);
    for (Floats* each : {&left, &right}) {
      if (gives_probabilities_)
        std::ranges::transform(*each, each->begin(), [](float x) { return std::log(std::max(x, 1e-12F)); });
    }
    score.trials += 1;
    score.hits += best_in(left) == best_in(right) ? 1 : 0;
    score.divergence += kl_divergence(left, right).value_or(0);
  }
}

void QualityMeter::add_items(size_t sample, const Tensor& wanted, const Tensor& got) {
  const Sample& inputs = inputs_.measured[sample];
  const auto pooled = [&](const Tensor& output) {
    if (plain_dims(output).size() == 2) return output;
    const Summary pooling{.kind = clues_.pooling->kind, .mask = "mask"};
    const Ints sizes{output.dims()[0], output.dims()[1]};
    return pooling.expected(converted(output, ElementType::Float),
                            {{"mask", Tensor::from_doubles(ElementType::Int64, sizes, mask_for(inputs, output))}});
  };
  const Tensor left = pooled(wanted);
  const Tensor right = pooled(got);
  const int64_t width = plain_dims(left).back();
  for (int64_t row = 0; row < items_in(inputs); ++row) {
    items_.push_back({sample, row < std::ssize(inputs.portion.queries) ? inputs.portion.queries[row] : 0,
                      row_of(left, row, width), row_of(right, row, width)});
  }
}

void QualityMeter::add_frames(size_t sample, const Tensor& wanted, const Tensor& got) {
  found_.is_by_frame = true;
  Transcripts& letters = found_.transcripts.emplace_back(sample);
  for (int64_t frame = 0; frame < wanted.dims()[1]; ++frame) {
    letters.wanted.push_back(best_in(row_of(wanted, frame, wanted.dims()[2])));
    letters.got.push_back(best_in(row_of(got, frame, wanted.dims()[2])));
  }
}

void QualityMeter::add(size_t sample, const std::vector<Output>& wanted, const std::vector<Output>& got) {
  if (!output_) choose_task(inputs_.measured[sample], wanted);
  if (found_.task == Outputs || found_.task == Neighbours || found_.task == Ranking) {
    losses_.add(wanted, got);
    if (!inputs_.measured[sample].portion.calibrates) unseen_losses_.add(wanted, got);
  }
  for (int64_t row = 0; found_.task == Boxes && row < items_in(inputs_.measured[sample]); ++row) {
    const auto left = boxes_in(wanted, row).value_or(std::vector<Box>{});
    const auto right = boxes_in(got, row).value_or(std::vector<Box>{});
    // A box that only one of them finds counts against the result, whichever that is.
    const auto matches = static_cast<double>(count_matches(left, right));
    found_.scores.push_back({sample, matches, static_cast<double>(left.size() + right.size()) - matches});
  }
  if (found_.task == Outputs || found_.task == Boxes) return;
  const auto left = std::ranges::find(wanted, *output_, &Output::name);
  const auto right = std::ranges::find(got, *output_, &Output::name);
  if (right == got.end() || !floats_in(*left) || !floats_in(*right) ||
      left->tensors[0].dims() != right->tensors[0].dims() ||
      left->tensors[0].dims()[0] < items_in(inputs_.measured[sample]))
    throw RunError("the output '" + *output_ + "' has other sizes than its inputs, or than in the original");
  const auto add_to_task = found_.task == Words                                  ? &QualityMeter::add_frames
                           : found_.task == Neighbours || found_.task == Ranking ? &QualityMeter::add_items
                                                                                 : &QualityMeter::add_rows;
  (this->*add_to_task)(sample, left->tensors[0], right->tensors[0]);
}

void QualityMeter::score_neighbours() {
  // Each is compared with all others.
  constexpr size_t most_items = 2048;
  items_.resize(std::min(items_.size(), most_items));
  if (std::ssize(items_) < 2 * neighbours) return;
  for (Item& item : items_) {
    normalize(item.wanted);
    normalize(item.got);
  }
  const auto nearest = [&](const Item& item, Floats Item::* side) {
    std::vector<std::pair<float, const Item*>> others;
    for (const Item& other : items_) {
      const Floats& own = item.*side;
      if (&other != &item)
        others.emplace_back(-std::inner_product(own.begin(), own.end(), (other.*side).begin(), 0.0F), &other);
    }
    std::ranges::partial_sort(others, others.begin() + neighbours);
    others.resize(neighbours);
    return others;
  };
  for (const Item& item : items_) {
    const auto wanted = nearest(item, &Item::wanted);
    const auto is_wanted = [&](const auto& found) {
      // Of texts that occur several times, any copy will do.
      return std::ranges::any_of(wanted, [&](const auto& each) { return each.second == found.second; }) ||
             -std::inner_product(item.wanted.begin(), item.wanted.end(), found.second->wanted.begin(), 0.0F) <=
                 wanted.back().first + 1e-6F;
    };
    found_.scores.push_back(
        {item.sample, static_cast<double>(std::ranges::count_if(nearest(item, &Item::got), is_wanted)), neighbours});
  }
}

void QualityMeter::score_ranking() {
  std::map<int64_t, std::vector<const Item*>> by_query;
  for (const Item& item : items_) by_query[item.query].push_back(&item);
  // Where each query has one passage, the pairs are ranked against each other.
  const bool are_apart = by_query.size() == items_.size();
  if (are_apart)
    by_query = {
        {0, items_ | std::views::transform([](const Item& item) { return &item; }) | std::ranges::to<std::vector>()}};
  for (const auto& rivals : by_query | std::views::values) {
    for (const Item* item : rivals) {
      Score& score = found_.scores.emplace_back(item->sample);
      for (const Item* other : rivals) {
        if (!(item->wanted[0] > other->wanted[0] + 1e-6F * std::abs(other->wanted[0]))) continue;
        score.trials += 1;
        score.hits += item->got[0] > other->got[0] ? 1 : 0;
      }
    }
  }
}

Scores QualityMeter::finish() {
  if (found_.task == Neighbours) score_neighbours();
  if (found_.task == Ranking) score_ranking();
  const auto counts = [](const Score& score) { return score.trials > 0; };
  const bool is_short =
      (found_.task == Neighbours || found_.task == Ranking) && std::ranges::none_of(found_.scores, counts);
  if (found_.task != Outputs && !is_short) return found_;
  const auto lowest = [](const LossMeter& meter) {
    return std::ranges::fold_left(meter.losses(), 1.0,
                                  [](double least, const OutputLoss& loss) { return std::min(least, loss.cosine); });
  };
  return {.cosine = lowest(losses_), .unseen_cosine = lowest(unseen_losses_), .lacks_inputs = is_short};
}

Quality quality_of(Scores found, const InputSource& inputs, bool was_calibrated) {
  if (found.task == Words) found.scores = scores_of_words(found, inputs.provenance.processor);
  const auto sum = [&](const auto& is_counted) {
    Score total;
    for (const Score& score : found.scores) {
      if (is_counted(inputs.measured[score.sample]))
        total = {0, total.hits + score.hits, total.trials + score.trials, total.divergence + score.divergence};
    }
    Quality::Figures figures{.trials = std::llround(total.trials)};
    for (const Sample& sample : inputs.measured) figures.items += is_counted(sample) ? items_in(sample) : 0;
    // Words where the original has none are errors all the same.
    figures.agreement = total.trials > 0 ? total.hits / total.trials : 1 + total.hits;
    if (found.has_divergence) figures.divergence = std::max(total.divergence / std::max(total.trials, 1.0), 0.0);
    return figures;
  };
  const Provenance& source = inputs.provenance;
  Quality quality{found.task,        sum([](const Sample&) { return true; }), {}, source.kind, source.total,
                  source.is_built_in};
  quality.lacks_inputs = found.lacks_inputs;
  Quality::Figures unseen = sum([](const Sample& each) { return !each.portion.calibrates; });
  if (found.task == Outputs)
    std::tie(quality.all.agreement, unseen.agreement) = std::pair(found.cosine, found.unseen_cosine);
  if (was_calibrated && (found.task == Outputs ? unseen.items : unseen.trials) > 0 && unseen.items < quality.all.items)
    quality.unseen = unseen;
  for (Score& score : found.scores) score.hits = std::max(score.hits, 0.0);
  quality.bounded_agreement = sum([](const Sample&) { return true; }).agreement;
  return quality;
}

}  // namespace onnxsmith
