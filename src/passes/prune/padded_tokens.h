#pragma once

#include "analysis/token_demand.h"
#include "rewrite/rewriter.h"
#include "target/target.h"

namespace onnxsmith {

inline constexpr const char* padded_tokens_rule = "drop-padded-tokens";

/// The attention nodes of the main graph that have no cache, and a mask that follows from the inputs.
std::vector<Node*> masked_attentions(const Model& model, const LateValues& late);

/// Whether they have been dropped already.
bool has_packed_tokens(const Graph& graph);

/// Where no output depends on padded tokens, runs the layers between attentions on the other tokens alone, whose number
/// is then found at run time. Returns whether it changed anything.
bool drop_padded_tokens(Rewriter& rewriter, const Packing& packing);

}  // namespace onnxsmith
