#include "importers/sample_text.h"

#include <set>

#include "base/text.h"
#include "io/json_file.h"

namespace onnxsmith {
namespace {

constexpr auto texts = std::to_array<std::string_view>(
    {"The old house at the end of the road has a small garden , where the children like to play in the summer . "
     "When it is too cold to go out , they read books by the fire or help their mother in the kitchen .",
     "If you want to learn a new language , you should try to use it every day . Most people find it hard at first , "
     "but after a few months they can follow the news and talk about their work ."});

/// As byte-level BPE and SentencePiece mark the blank before a word.
std::vector<std::string> spellings(std::string_view word) {
  if (word == "," || word == ".") return {std::string(word)};
  return {"\u0120" + std::string(word), "\u2581" + std::string(word)};
}

/// Only the entries that the texts need, since a vocabulary is large.
Json known_words(const Path& tokenizer) {
  std::set<std::string> wanted{"model", "vocab"};
  for (const std::string_view text : texts) {
    for (const std::string_view word : split(text, " ")) wanted.insert_range(spellings(word));
  }
  const auto is_kept = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    return event == Json::parse_event_t::key ? wanted.contains(parsed.get<std::string>())
                                             : event != Json::parse_event_t::array_start;
  };
  const Json all = Json::parse(File::open(tokenizer)->read_all(), is_kept, false);
  const Json::json_pointer place("/model/vocab");
  return all.contains(place) && all[place].is_object() ? all[place] : Json::object();
}

}  // namespace

std::optional<Tensor> sample_text(const Path& tokenizer, int64_t rows, int64_t count, int64_t vocabulary) {
  if (!std::filesystem::exists(tokenizer)) return std::nullopt;
  const Json known = known_words(tokenizer);
  Ints ids;
  for (int64_t row = 0; row < rows; ++row) {
    const auto words = split(texts.at(row % texts.size()), " ");
    Ints found;
    for (const std::string_view word : words) {
      for (const std::string& spelling : spellings(word)) {
        const Json id = known.value(spelling, Json());
        if (id.is_number_unsigned() && id < vocabulary) found.push_back(id);
      }
    }
    if (2 * found.size() < words.size()) return std::nullopt;
    for (int64_t i = 0; i < count; ++i) ids.push_back(found[i % found.size()]);
  }
  return Tensor::from_integers(ElementType::Int64, {rows, count}, ids);
}

}  // namespace onnxsmith
