#pragma once

#include "passes/quantize/int8_activations.h"

namespace onnxsmith {

inline constexpr const char* spelling_rule = "spell-for-integers";

/// Rewrites that change no result, and leave integer kernels more to do and float ones less.
Rules int8_spelling_rules(const QuantizeOptions& options, const Selection& selection);

}  // namespace onnxsmith
