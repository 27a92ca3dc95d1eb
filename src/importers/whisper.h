#pragma once

#include <array>

#include "importers/checkpoint.h"
#include "importers/settings.h"
#include "io/data_sets.h"
#include "ir/model.h"

namespace onnxsmith {

struct WhisperConfig {
  struct Stack {
    int64_t layers = 0;
    int64_t heads = 0;
    int64_t inner_width = 0;
  };

  /// Of the encoder's output, for 30 seconds. Its input has twice as many.
  static constexpr int64_t positions = 1500;

  int64_t mel_bins = 0;
  int64_t width = 0;
  int64_t vocabulary = 0;
  /// The most tokens.
  int64_t context = 0;
  Stack encoder;
  Stack decoder;
  std::string activation;
  bool ties_embeddings = true;
  /// [1, width]. If set, the tied table is stored without it, and it is added back in floats.
  std::optional<Tensor> table_mean;
};

namespace whisper {

inline constexpr const char* token_table = "model.decoder.embed_tokens.weight";
inline constexpr const char* token_head = "proj_out.weight";
inline constexpr const char* features_name = "audio_features";
inline constexpr const char* hidden_name = "hidden_states";
/// For keys and values, with %d for the layer, as genai_config.json has them.
using CacheNames = std::array<const char*, 2>;
inline constexpr CacheNames past_self{"past_key_self_%d", "past_value_self_%d"};
inline constexpr CacheNames present_self{"present_key_self_%d", "present_value_self_%d"};
inline constexpr CacheNames past_cross{"past_key_cross_%d", "past_value_cross_%d"};
inline constexpr CacheNames present_cross{"present_key_cross_%d", "present_value_cross_%d"};

/// The name of a cache's tensor number `index`, where keys and values alternate.
std::string cache_name(const CacheNames& names, size_t index);

}  // namespace whisper

bool is_whisper(Settings& config);
WhisperConfig read_whisper_config(Settings& config);

/// Whisper's token embeddings are close to one common row, and rounding only their differences from it loses a third as
/// much. It is estimated from some of the rows.
Tensor mean_embedding(Checkpoint& checkpoint, const WhisperConfig& config);

/// A log-mel spectrogram to the hidden states, and to the keys and values that each layer of the decoder attends to.
Model build_whisper_encoder(Checkpoint& checkpoint, const WhisperConfig& config, int64_t opset);
/// Tokens and both caches to logits and the decoder's own cache.
Model build_whisper_decoder(Checkpoint& checkpoint, const WhisperConfig& config, int64_t opset);

}  // namespace onnxsmith
