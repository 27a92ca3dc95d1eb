#pragma once

// The entries of genai_config.json that all kinds of package have.

#include "importers/settings.h"

namespace onnxsmith {

/// A token's id or a list of those, without negative ones.
Ints ids_at(Settings& settings, const std::string& key);

/// The spellings of the tokens that end a chat model's turn, among those that a vocabulary `has`.
std::vector<std::string> usual_ends_of_turns(const std::function<bool(const char* token)>& has);

Json session_options(const std::string& provider, bool shares_cache_buffer = false, bool captures_graph = false);

/// Refuses the user's own entries if they ask for a captured graph, in which no KV cache can grow.
void refuse_graph_capture(const Json& asked);

/// genai_config.json, with the user's own entries merged in.
Json with_runtime_config(Json config, Json asked);

}  // namespace onnxsmith
