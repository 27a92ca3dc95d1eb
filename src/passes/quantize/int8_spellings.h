#pragma once

#include "passes/quantize/int8_activations.h"

namespace onnxsmith {

inline constexpr const char* spelling_rule = "spell-for-integers";

/// Exact rewrites into operators that have integer kernels.
Rules int8_spelling_rules(const QuantizeOptions& options, const Selection& selection);

}  // namespace onnxsmith
