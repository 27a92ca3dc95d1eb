#pragma once

#include <memory>

#include "rewrite/builder.h"

namespace onnxsmith {

/// Where the padding is among a run's new tokens. GroupQueryAttention takes it to be at the end of a prompt, so for
/// that kernel the real tokens are moved to the front, and their results back. In a later run there is none.
class PromptPadding {
 public:
  virtual ~PromptPadding() = default;

  /// For floats with `width` as a third axis, or if that is 0 for integers [batch, new positions], whose type may
  /// change.
  virtual Value* to_front(Value* x, int64_t width) const = 0;
  virtual Value* back(Value* x, int64_t width) const = 0;
  /// From states that have not been moved back: [batch, 1, width].
  virtual Value* last_tokens(Value* x, int64_t width) const = 0;
};

/// With operators that every GPU provider has. `x` is [batch, new positions, ...].
std::unique_ptr<PromptPadding> counted_padding(const Builder& b, Value* x, Value* mask, bool moves_tokens);
/// With under half as many nodes, which on the CPU cost each token of a small model a percent of its time.
std::unique_ptr<PromptPadding> sorted_padding(Rewriter& rewriter, Value* x, Value* mask);

/// onnxruntime-genai masks only the padding at the end of a prompt, and would have a batch attend to what is in front.
/// Gives `ids` again, through a node that fails on such a batch.
Value* refusing_unmasked_padding(const Builder& b, Value* ids, Value* mask, int64_t pad_token);

}  // namespace onnxsmith
