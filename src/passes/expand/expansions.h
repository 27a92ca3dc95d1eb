#pragma once

#include <map>

#include "passes/expand/expand.h"
#include "rewrite/builder.h"

namespace onnxsmith {

using Expansion = Values (*)(const Node& node, Rewriter& rewriter, const Stores& stores);
using Expansions = std::map<std::string, Expansion, std::less<>>;

void add_attention_expansions(Expansions& expansions);
void add_layer_expansions(Expansions& expansions);
void add_integer_expansions(Expansions& expansions);

Values emit_attention_with_zeroed_rows(const Node& node, Rewriter& rewriter);

/// Rotates x, which is [B, heads, S, width], by the rows `positions` of tables [rows, pairs]. Without positions the
/// tables are [B, S, pairs].
Value* emit_rotation(const Builder& b, Value* x, Value* positions, Value* cos, Value* sin, bool interleaved);

}  // namespace onnxsmith
