#pragma once

#include "execute/generation.h"

namespace onnxsmith {

/// The tokens that a decoder starts from by these settings, with the first of Whisper's languages.
Ints decoder_prompt(const Json& settings);

/// Decodes after an encoder, as transformers' `generate` does with one beam and these settings. For Whisper that means
/// finding the language, and a transcript without timestamps.
class GreedySearch {
 public:
  explicit GreedySearch(const std::vector<Path>& processor, int64_t most_tokens = 448);

  /// Is shown each step after the first before it runs, with the step's number.
  using Observer = std::function<void(const Generation&, const Tensor& ids, int64_t step)>;
  /// The tokens of each sequence, from the start token on. One that has ended is filled up with its last token.
  std::vector<Ints> run(Generation generation, int64_t batch, const Observer& observe = {}) const;

 private:
  /// With languages, its second token gives way to the likeliest of them.
  Ints prompt_;
  Ints languages_;
  Ints ends_;
  Ints suppressed_;
  Ints suppressed_at_first_;
  size_t longest_ = 0;
};

}  // namespace onnxsmith
