#pragma once

#include <functional>

#include "importers/rope.h"
#include "ir/graph.h"

namespace onnxsmith {

struct DecoderConfig;
class DecoderLayer;

/// A kind of decoder. Each has a file in families/, and a line in families.cpp.
struct Family {
  /// The class in config.json.
  std::string_view architecture;
  /// In config.json, and in genai_config.json.
  std::string_view model_type;
  std::string_view runtime_type;
  /// Reads config.json, and composes a layer of the parts in parts/.
  DecoderConfig (*read)(Settings& config) = nullptr;
  /// The token that ends an answer, which the published checkpoints do not all name.
  std::string_view end_of_turn;
  /// The model_type of a model that also sees pictures, and has this one as its text_config.
  std::string_view wrapper_type;
  bool has_vision = false;
};

struct Norm {
  enum class Kind : uint8_t { Rms, RmsPlusOne, Layer };
  Kind kind = Kind::Rms;
  float epsilon = 0;
};

struct Attention {
  enum class Normed : uint8_t { Nothing, EachHead, AllHeads };

  float scale = 0;
  /// Scores become softcap * tanh(scores / softcap), unless it is 0.
  float softcap = 0;
  bool has_sinks = false;
  bool has_bias = false;
  bool has_output_bias = false;
  /// qkv_proj, in place of three matrices.
  bool is_packed = false;
  /// Three products in the model, so that they can be quantized differently.
  bool keeps_projections_apart = false;
  /// What a norm of the queries and one of the keys cover.
  Normed normed = Normed::Nothing;
  /// The modules' names. The norms' have q_ and k_ in front.
  std::string norm = "norm";
  std::string output = "o_proj";
};

/// From hidden states to hidden states: a whole layer, or a part of one.
using Block = std::function<Value*(DecoderLayer& layer, Value* x)>;

struct DecoderConfig {
  enum class Rotation : uint8_t { Usual, Local, None };

  Family family;
  int64_t vocabulary = 0;
  int64_t width = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  /// One for each layer: how many positions a query sees, its own included, or 0 for all.
  Ints windows;
  /// One for each layer.
  std::vector<Rotation> rotations;
  Rope rope;
  Rope local_rope;
  Norm norm;
  Attention attention;
  Block layer;
  /// Patterns for the nodes that are not quantized.
  std::vector<std::string> float_layers;

  /// On the rows of the embedding table, and after it on the inputs, which may be embeddings already.
  float table_scale = 1;
  float input_scale = 1;
  std::string final_norm = "model.norm";
  bool ties_embeddings = false;
  bool has_head_bias = false;
  float logit_scale = 1;
  /// As for the scores.
  float logit_softcap = 0;
};

/// What all families have: the sizes, RMS norms, and plain attention over all positions, with rotary embedding.
DecoderConfig read_decoder(Settings& config, const RopeHabits& habits = {});

/// sliding_window, for the layers that layer_types names, or without that for those for which `slides` holds. Returns
/// which layers are of the sliding type.
std::vector<bool> read_layer_windows(Settings& config, DecoderConfig& decoder,
                                     const std::function<bool(int64_t layer)>& slides);
/// sliding_window, for a family that has it in all layers or in none.
void read_one_window(Settings& config, DecoderConfig& decoder);

/// For all four projections.
void read_attention_bias(Settings& config, DecoderConfig& decoder, const std::string& key = "attention_bias");

}  // namespace onnxsmith
