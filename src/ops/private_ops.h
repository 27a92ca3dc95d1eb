#pragma once

// The operators that recognisers emit and lowering removes. They know no target and never reach a file.

#include <string_view>

namespace onnxsmith::op {

inline constexpr std::string_view private_domain = "onnxsmith";

/// (x, gain?, bias?) with `axis` (negative) and `epsilon`. Normalises over the axes from `axis` on, in at least
/// fp32. Gain and bias have exactly the shape of those axes, which is static.
inline constexpr const char* layer_norm = "onnxsmith::LayerNorm";
/// (x, gain?), as layer_norm without subtracting the mean.
inline constexpr const char* rms_norm = "onnxsmith::RmsNorm";
/// (x) with `approximate`, "none" or "tanh".
inline constexpr const char* gelu = "onnxsmith::Gelu";
/// (x) with `alpha`: x * sigmoid(alpha * x). SiLU has alpha 1, quick GELU 1.702.
inline constexpr const char* swish = "onnxsmith::Swish";

/// (query, key, value, bias?, past_key?, past_value?, sinks?) -> (result, present_key?, present_value?), with `heads`,
/// `kv_heads`, `scale`, `softcap` (0 for none) and `zeroes_dead_rows`.
/// The query and the result are [B, S, heads * width]. Keys and values are [B, T, kv_heads * width], or without a
/// past also [B, kv_heads, T, width] like the past and the present. The bias has rank 4 and broadcasts to
/// [B, heads, S, past + T]. A row whose bias is all minus infinity gives zeros if so asked, and else NaN.
/// The sinks are [heads]: one more score in each softmax, whose weight is dropped.
inline constexpr const char* attention = "onnxsmith::Attention";
/// (query, key, value, past_key, past_value, mask, cos?, sin?, positions?, sinks?) -> (result, present_key,
/// present_value), with `heads`, `kv_heads`, `scale`, `softcap` and `window` (0 for none) and `interleaved`: causal
/// attention with rotary embedding, as a text generator calls it. The mask is int64 [B, past + S]. The tables are
/// [positions, pairs], and without `positions` those count the ones in the mask.
inline constexpr const char* decoder_attention = "onnxsmith::DecoderAttention";
/// What both attention and rotary need.
inline constexpr const char* not_empty_assumption =
    "attention gets at least one batch entry and one position, as fused kernels need";
/// (x, cos, sin) with `heads` and `interleaved`. x is [B, S, heads * width] and the tables are [B or 1, S, pairs];
/// the first 2 * pairs elements of each head are rotated.
inline constexpr const char* rotary = "onnxsmith::Rotary";

}  // namespace onnxsmith::op
