#pragma once

#include "rewrite/builder.h"

namespace onnxsmith {

/// Where the padding is among a run's new tokens. GroupQueryAttention takes it to be at the end of a prompt, so for
/// that kernel the real tokens are moved to the front, and their results back. In a later run there is none.
class Padding {
 public:
  /// `x` is [batch, new positions, ...].
  Padding(const Builder& b, Value* x, Value* mask, bool moves_tokens);

  /// For integers [batch, new positions], which become int32, or floats with `width` as a third axis.
  Value* to_front(Value* x, int64_t width = 0) const;
  Value* back(Value* x, int64_t width) const;
  /// From states that have not been moved back: [batch, 1, width].
  Value* last_tokens(Value* x, int64_t width) const;

 private:
  const Builder& b_;
  bool moves_tokens_;
  /// Each is [batch, new positions]: ones and zeros; 0, 1, ... through the batch; and the number that a token moves to.
  Value* is_real_;
  Value* numbers_;
  Value* places_;
};

/// onnxruntime-genai masks only the padding at the end of a prompt, and would have a batch attend to what is in front.
/// Gives `ids` again, through a node that fails on such a batch.
Value* refusing_unmasked_padding(const Builder& b, Value* ids, Value* mask, int64_t pad_token);

}  // namespace onnxsmith
