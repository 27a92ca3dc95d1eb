#pragma once

// The "search" of genai_config.json.

#include "importers/settings.h"

namespace onnxsmith {

/// What a package allows.
struct SearchLimits {
  int64_t vocabulary = 0;
  int64_t context = 0;
  /// Up to here the model is right without the client's help.
  int64_t safe_length = 0;
  std::string provider;
  bool captures_graph = false;
  bool shares_cache_buffer = false;
};

/// Carries over transformers' generation settings, with `asked` on top. One that onnxruntime-genai would fail on is
/// left out with a warning, or refused if it was asked for.
Json search_options(Settings& settings, const SearchLimits& limits, const Json& asked,
                    std::vector<std::string>& warnings);

/// Of the keys of generation_config.json that nothing has read, and that would change what transformers generates.
void warn_of_lost_keys(Settings& generation, std::vector<std::string>& warnings);

}  // namespace onnxsmith
