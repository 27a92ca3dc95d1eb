#pragma once

// The options of onnxruntime-genai's model builder: --extra_options, and the flags that take JSON.

#include <map>

#include "io/json_file.h"
#include "request/request.h"

namespace onnxsmith {

/// Says in our own options what they ask, and notes those that have no effect here.
void translate_builder_options(Request& request);

/// The builder ignores its keys for quantizing where it does not quantize, and we refuse our own flags there.
void drop_builders_quantizing(Request& request);

/// What they ask that has a meaning only once the checkpoint is known.
struct BuilderWishes {
  std::optional<bool> shares_embeddings;
  bool joins_qkv = true;
  /// For last_matmul, mixed_layers, linear_attn and experts.
  std::map<std::string, int> bits_by_group;
  /// To be merged into genai_config.json.
  Json runtime_config = Json::object();
};
BuilderWishes builder_wishes(const Request& request);

/// Moves the value of hf_token from the command line to the environment, where the hub's client looks for it, so that
/// no message can show it.
void hide_hub_token(Words& words);

}  // namespace onnxsmith
