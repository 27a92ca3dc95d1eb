#pragma once

#include "importers/rope.h"

namespace onnxsmith {

/// How one family of decoders differs from the others. A new one is one more row in families.cpp.
struct Family {
  enum class Biases : uint8_t { None, AsConfigured, QueryKeyValue };
  enum class Window : uint8_t { None, AllLayers, ChosenLayers };

  std::string_view architecture;
  /// In config.json, and in genai_config.json.
  std::string_view model_type;
  std::string_view runtime_type;
  Biases biases = Biases::None;
  Window window = Window::None;
  /// qkv_proj and gate_up_proj, in place of five matrices.
  bool packs_projections = false;
  /// Each head of the queries and keys has an RMS norm.
  bool normalizes_heads = false;
  bool has_vision = false;
  /// The token that ends an answer, which the published checkpoints do not all name.
  std::string_view end_of_turn;

  // What transformers takes for a key that config.json lacks; 0 where it derives one.
  double epsilon = 1e-6;
  int64_t context = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  int64_t sliding_window = 0;
};

struct DecoderConfig {
  Family family;
  int64_t vocabulary = 0;
  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  /// One for each layer: how many positions a query sees, its own included, or 0 for all.
  Ints windows;
  float epsilon = 0;
  std::string activation;
  bool has_attention_bias = false;
  bool has_output_bias = false;
  bool has_mlp_bias = false;
  bool ties_embeddings = false;
  Rope rope;
};

/// By model_type, as transformers chooses, and by the class only where there is none.
Family family_of(Settings& config);

/// Refuses an unknown architecture, a quantized checkpoint, and the keys that are known to change the mathematics in
/// ways that we do not implement.
DecoderConfig read_decoder_config(Settings& config);

/// To ask last: the keys that may matter and that nothing has read. Refuses them if the model has code of its own,
/// or is from a newer transformers.
std::vector<std::string> unknown_keys(Settings& config);

}  // namespace onnxsmith
