#include "importers/gguf_vocabulary.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace onnxsmith {
namespace {

std::string with_space_marks(const std::string& token) {
  std::string marked;
  for (const char& letter : token) marked += letter == ' ' ? space_mark : std::string_view(&letter, 1);
  return marked;
}

}  // namespace

Vocabulary::Vocabulary(const Gguf& gguf, bool has_pieces)
    : tokens_(gguf.arrays.at("tokenizer.ggml.tokens").strings()), types_(tokens_.size(), Normal) {
  if (const auto listed = gguf.arrays.find("tokenizer.ggml.token_type"); listed != gguf.arrays.end()) {
    if (listed->second.size() != tokens_.size()) refuse("its tokens and their types differ in number");
    std::ranges::transform(listed->second.numbers(), types_.begin(), [](double type) {
      return type >= double{Normal} && type <= double{Byte} ? static_cast<Type>(type) : Normal;
    });
  }
  ids_.reserve(tokens_.size());
  for (int32_t id = 0; id < size(); ++id) {
    // The converter spells out the spaces of added tokens, such as Gemma's for indents.
    if (has_pieces && types_[id] == UserDefined && tokens_[id].find_first_not_of(' ') == std::string::npos)
      tokens_[id] = with_space_marks(tokens_[id]);
    if (!tokens_[id].empty()) ids_.try_emplace(tokens_[id], id);
  }
}

std::optional<int32_t> Vocabulary::find(std::string_view token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Vocabulary::Merge> Vocabulary::listed_merges(const GgufArray& list) const {
  std::vector<Merge> merges;
  for (const std::string_view merge : list.strings()) {
    const size_t gap = std::min(merge.find(' ', 1), merge.size());
    const auto left = find(merge.substr(0, gap));
    const auto right = gap < merge.size() ? find(merge.substr(gap + 1)) : std::nullopt;
    if (!left || !right || !find(token(*left) + token(*right)))
      refuse("its merge '{}' is not of two tokens that make a third", merge);
    merges.emplace_back(*left, *right);
  }
  return merges;
}

std::vector<Vocabulary::Merge> Vocabulary::merges_by_score(const std::vector<double>& scores) const {
  constexpr size_t longest_piece = 1024;
  if (scores.size() != tokens_.size() || std::ranges::any_of(scores, [](double score) { return std::isnan(score); }))
    refuse("its tokens do not have one score each");
  struct Ranked {
    double score;
    /// Among equals, SentencePiece goes on from the left. So it does with the longest of the user's own pieces.
    int64_t precedence;
    Merge merge;
  };
  // A file that was converted from tokenizer.json has one score for all, and only the order of its pieces to go by.
  std::vector<double> normal;
  for (int32_t id = 0; id < size(); ++id) {
    if (types_[id] == Normal) normal.push_back(scores[id]);
  }
  const bool has_scores = std::ranges::adjacent_find(normal, std::not_equal_to{}) != normal.end();
  std::vector<Ranked> all;
  for (int32_t id = 0; id < size(); ++id) {
    const std::string_view piece = tokens_[id];
    if ((types_[id] != Normal && types_[id] != UserDefined) || piece.size() > longest_piece) continue;
    const double score = types_[id] == UserDefined ? INFINITY : (has_scores ? scores[id] : -id);
    for (size_t cut = 1; cut < piece.size(); ++cut) {
      const auto left = find(piece.substr(0, cut));
      const auto right = left ? find(piece.substr(cut)) : std::nullopt;
      if (right) all.push_back({score, static_cast<int64_t>(cut), {*left, *right}});
    }
  }
  std::ranges::stable_sort(all, std::greater{},
                           [](const Ranked& each) { return std::pair(each.score, each.precedence); });
  std::vector<Merge> merges(all.size());
  std::ranges::transform(all, merges.begin(), &Ranked::merge);
  return merges;
}

}  // namespace onnxsmith
