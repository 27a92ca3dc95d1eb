#include "importers/decoder_config.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace onnxsmith {
namespace {

int64_t count_up_to(Settings& config, const char* key, int64_t most, std::optional<int64_t> fallback = {}) {
  const int64_t count = config.count(key, fallback);
  if (count > most) config.refuse_key(key, text("must be at most {}", most));
  return count;
}

}  // namespace

DecoderConfig read_decoder(Settings& config, const RopeHabits& habits) {
  constexpr int64_t most_layers = 4096;
  constexpr int64_t longest_context = int64_t{1} << 24U;
  constexpr int64_t widest_head = 1 << 16;
  DecoderConfig decoder;
  decoder.vocabulary = config.count("vocab_size");
  decoder.width = config.count("hidden_size");
  decoder.heads = config.count("num_attention_heads");
  decoder.kv_heads = config.count("num_key_value_heads", decoder.heads);
  if (decoder.heads % decoder.kv_heads != 0)
    config.refuse_key("num_key_value_heads", "must divide num_attention_heads");
  decoder.head_size = count_up_to(config, "head_dim", widest_head, decoder.width / decoder.heads);
  decoder.norm.epsilon = static_cast<float>(config.real("rms_norm_eps", 1e-6));
  decoder.attention.scale = static_cast<float>(1 / std::sqrt(decoder.head_size));
  decoder.ties_embeddings = config.flag("tie_word_embeddings", false);
  decoder.rope = read_rope(config, decoder.head_size, config.count("max_position_embeddings", 2048), habits);
  if (decoder.rope.context > longest_context)
    config.refuse_key("max_position_embeddings", text("must be at most {}", longest_context));
  decoder.windows.resize(count_up_to(config, "num_hidden_layers", most_layers));
  decoder.rotations.resize(decoder.windows.size());
  return decoder;
}

std::vector<bool> read_layer_windows(Settings& config, DecoderConfig& decoder,
                                     const std::function<bool(int64_t layer)>& slides) {
  const int64_t size = std::max<int64_t>(config.integer("sliding_window", 0), 0);
  const Json& types = config.value("layer_types");
  if (!types.is_null() && (!types.is_array() || types.size() < decoder.windows.size()))
    config.refuse_key("layer_types", "must list each layer");
  std::vector<bool> sliding;
  for (int64_t i = 0; i < std::ssize(decoder.windows); ++i) {
    sliding.push_back(types.is_null() ? slides(i) : types[i] == "sliding_attention");
    if (!types.is_null() && !sliding.back() && types[i] != "full_attention") config.refuse_unimplemented("layer_types");
    decoder.windows[i] = sliding.back() && size < decoder.rope.context ? size : 0;
  }
  return sliding;
}

void read_one_window(Settings& config, DecoderConfig& decoder) {
  const std::vector<bool> sliding = read_layer_windows(config, decoder, [](int64_t) { return true; });
  const int64_t size = config.integer("sliding_window", 0);
  if (size > 0 && size < decoder.rope.context && std::ranges::contains(sliding, false))
    config.refuse_unimplemented("layer_types");
}

void read_attention_bias(Settings& config, DecoderConfig& decoder, const std::string& key) {
  decoder.attention.has_bias = decoder.attention.has_output_bias = config.flag(key, false);
}

}  // namespace onnxsmith
