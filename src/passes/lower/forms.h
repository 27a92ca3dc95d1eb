#pragma once

#include "ops/operands.h"
#include "passes/lower/lower.h"
#include "rewrite/match.h"

namespace onnxsmith {

// Each takes a node of its private operator. The optional forms may decline; the others always succeed.
bool lower_to_embedding(Node& norm, Rewriter& rewriter, const Lowering& lowering);
bool lower_to_skip_norm(Node& norm, Rewriter& rewriter, const Lowering& lowering);
bool lower_norm(Node& norm, Rewriter& rewriter, const Lowering& lowering);
bool lower_to_bias_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering);
bool lower_to_split_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering);
bool lower_gelu(Node& gelu, Rewriter& rewriter, const Lowering& lowering);
bool lower_swish(Node& swish, Rewriter& rewriter, const Lowering& lowering);
bool lower_rotary(Node& rotary, Rewriter& rewriter, const Lowering& lowering);
bool lower_attention(Node& attention, Rewriter& rewriter, const Lowering& lowering);
bool lower_decoder_attention(Node& attention, Rewriter& rewriter, const Lowering& lowering);

// These start from standard operators, and may decline.
bool lower_to_group_norm(Node& node, Rewriter& rewriter, const Lowering& lowering);
bool lower_to_skip_group_norm(Node& norm, Rewriter& rewriter, const Lowering& lowering);
bool lower_to_channels_last_conv(Node& conv, Rewriter& rewriter, const Lowering& lowering);
bool carry_channels_last(Node& node, Rewriter& rewriter, const Lowering& lowering);
bool lower_to_bias_add(Node& add, Rewriter& rewriter, const Lowering& lowering);

/// Whether a norm that computes `sum` itself is slower on the target than the nodes that it replaces.
bool is_summing_norm_slow(const Value& sum, const Target& target);

/// x + bias, with a bias that is a weight along the last axis.
struct Biased {
  Value* x;
  Value* bias;
};
/// Only where nothing else reads the sum.
std::optional<Biased> as_biased(const Value* sum);
std::optional<Biased> as_shared_biased(const Value* sum);

}  // namespace onnxsmith
