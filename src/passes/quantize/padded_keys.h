#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

inline constexpr const char* padded_keys_rule = "fill-padded-keys";

/// The runtime's AVX-512 softmax gives a masked key a denormal weight, which Intel's processors multiply very slowly.
/// So a key that no query sees becomes a copy of the first, with a bias just low enough to vanish beside that one
/// whatever the scores are. The copying is cheap only in 8 bits, ahead of the integer product that makes the keys.
void fill_padded_keys(Rewriter& rewriter);

}  // namespace onnxsmith
