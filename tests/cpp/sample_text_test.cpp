#include "importers/sample_text.h"

#include <fstream>

#include "support.h"

namespace onnxsmith::test {
namespace {

std::optional<Tensor> text_by(const std::string& tokenizer) {
  const Scratch scratch;
  std::ofstream(scratch.path("tokenizer.json")) << tokenizer;
  return sample_text(scratch.path("tokenizer.json"), 1, 4, 100);
}

TEST(SampleText, SpellsWordsWithEitherMarkOfABlank) {
  for (const char* blank : {"\\u0120", "\\u2581"}) {
    std::string entries = R"(",": 50, ".": 51)";
    int id = 0;
    for (const char* word : {"The", "old", "house", "at", "the", "end", "of", "road", "has", "a", "small", "to", "in"})
      entries += with(R"(, "$blank$word": $id)", {{"blank", blank}, {"word", word}, {"id", std::to_string(++id)}});
    const auto ids = text_by(R"({"model": {"merges": [["a", "b"]], "vocab": {)" + entries + "}}}");
    EXPECT_EQ(ids.value_or(Tensor::vector(Ints{})).integers(), (Ints{1, 2, 3, 4}));
  }
}

TEST(SampleText, IsAbsentForOtherVocabularies) {
  for (const char* tokenizer :
       {"", "{", "[]", R"({"model": {"vocab": [["a", 0.5]]}})", R"({"model": {"vocab": {".": 1}}})"})
    EXPECT_FALSE(text_by(tokenizer)) << tokenizer;
}

}  // namespace
}  // namespace onnxsmith::test
