#pragma once

// Runs a decoder token by token. Its inputs and outputs go by the names that optimum and onnxruntime-genai give them.

#include "execute/runnable.h"
#include "inputs/synthetic_inputs.h"
#include "io/json_file.h"

namespace onnxsmith {

bool takes_cache(const InputProfile& profile);
/// Whether it takes an encoder's output, or a cache of that.
bool follows_encoder(const InputProfile& profile);

/// Those for tokens [batch, positions] without a cache.
Feeds prompt_feeds(const InputProfile& profile, const Tensor& ids, const Feeds& held = {});
/// The tokens that end a text, by generation_config.json or config.json.
Ints end_tokens(const Json& settings);
/// Of both of those files.
Json generation_settings(const std::vector<Path>& processor);

struct DecoderModel {
  Runnable& model;
  const InputProfile& profile;
};

/// A batch of sequences, which all grow together.
class Generation {
 public:
  /// `later` runs once there is a cache, and may be the same model. `held` is fed in every step that takes it.
  Generation(DecoderModel first, DecoderModel later, Feeds held = {})
      : first_(first), later_(later), held_(std::move(held)) {}

  /// What a decoder with a cache would be fed next for these tokens [batch, positions].
  Feeds feeds_for(const Tensor& ids, const InputProfile& decoder) const;
  /// Returns the logits for each sequence's next token, as floats.
  std::vector<std::vector<float>> append(const Tensor& ids);

 private:
  const DecoderModel& next() const { return length_ == 0 ? first_ : later_; }

  DecoderModel first_;
  DecoderModel later_;
  Feeds held_;
  /// By a name without its "past" or "present".
  Feeds cache_;
  /// For a decoder without a cache.
  std::optional<Tensor> tokens_;
  int64_t length_ = 0;
};

Tensor token_column(const Ints& ids);

}  // namespace onnxsmith
