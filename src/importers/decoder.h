#pragma once

#include <array>

#include "importers/checkpoint.h"
#include "importers/families.h"
#include "io/data_sets.h"
#include "ir/model.h"

namespace onnxsmith {

/// What a decoder takes and gives, besides its mask and its cache.
struct DecoderInterface {
  /// inputs_embeds in the place of input_ids.
  bool takes_embeddings = false;
  /// For a runtime that replays a captured graph, whose mask is a buffer of fixed length.
  bool takes_positions = false;
  /// Whether its attention keeps a prompt's real tokens at the front of the cache, wherever the padding was.
  bool compacts_cache = false;
  bool is_for_cpu = false;
  /// Set if a batch must fail that starts with this token where the mask has ones.
  std::optional<int64_t> pad_token;
  bool gives_logits = true;
  /// Logits for the last token of each sequence, and not for all.
  bool gives_last_logits_only = false;
  bool gives_hidden_states = false;
};

inline constexpr const char* token_table = "model.embed_tokens.weight";
inline constexpr const char* token_head = "lm_head.weight";
/// With %d for the layer, as genai_config.json has them.
inline constexpr std::array past_names{"past_key_values.%d.key", "past_key_values.%d.value"};
inline constexpr std::array present_names{"present.%d.key", "present.%d.value"};

/// What a tensor is called in a ...ForCausalLM, if the model was saved without its head, or with a vision encoder.
std::string usual_name(std::string name);

Model build_decoder(Checkpoint& checkpoint, const DecoderConfig& config, const DecoderInterface& interface,
                    int64_t opset);

/// The inputs for int64 token ids [batch, positions] that follow a cache: its keys and values layer by layer, or none.
DataSet decoder_inputs(Checkpoint& checkpoint, const DecoderConfig& config, const DecoderInterface& interface,
                       const Tensor& ids, const std::vector<Tensor>& cache = {});

/// The length of a cache that is beyond any window or switch of angles that is short enough to reach.
int64_t telling_cache_length(const DecoderConfig& config);

}  // namespace onnxsmith
