#pragma once

// The operators that recognisers emit and lowering removes. They know no target and never reach a file.

#include <string_view>

namespace onnxsmith::op {

inline constexpr std::string_view private_domain = "onnxsmith";

/// (x, gain?, bias?) with `axis` (negative) and `epsilon`. Normalises over the axes from `axis` on, in at least
/// single precision. Gain and bias have exactly the shape of those axes, which is static.
inline constexpr const char* layer_norm = "onnxsmith::LayerNorm";
/// (x, gain?), as layer_norm without subtracting the mean.
inline constexpr const char* rms_norm = "onnxsmith::RmsNorm";
/// (x) with `approximate`, "none" or "tanh".
inline constexpr const char* gelu = "onnxsmith::Gelu";
/// (x) with `alpha`: x * sigmoid(alpha * x). SiLU has alpha 1, quick GELU 1.702.
inline constexpr const char* swish = "onnxsmith::Swish";

}  // namespace onnxsmith::op
