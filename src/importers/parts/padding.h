#pragma once

#include "rewrite/builder.h"

namespace onnxsmith {

/// Where the padding is among a run's new tokens. GroupQueryAttention takes it to be at the end of a prompt, so for
/// that kernel the real tokens are moved to the front, and their results back. In a later run there is none.
class Padding {
 public:
  /// `x` is [batch, new positions, ...].
  Padding(const Builder& b, Value* x, Value* mask, bool moves_tokens);

  /// For int64 [batch, new positions], or floats with `width` as a third axis.
  Value* to_front(Value* x, int64_t width = 0) const;
  Value* back(Value* x, int64_t width) const;
  /// From states that have not been moved back: [batch, 1, width].
  Value* last_tokens(Value* x, int64_t width) const;

 private:
  Value* along(Value* indices, int64_t width) const;

  const Builder& b_;
  Value* columns_;
  /// Ones and zeros.
  Value* is_real_;
  /// Where each token goes; null if they stay.
  Value* places_ = nullptr;
};

/// onnxruntime-genai masks only the padding at the end of a prompt, and would have a batch attend to what is in front.
/// Gives `ids` again, through a node that fails on such a batch.
Value* refusing_unmasked_padding(const Builder& b, Value* ids, Value* mask, int64_t pad_token);

}  // namespace onnxsmith
