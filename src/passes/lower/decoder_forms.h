#pragma once

#include "rewrite/builder.h"
#include "target/target.h"

namespace onnxsmith {

/// What decides the form of a decoder's attention.
struct AttentionNeeds {
  int64_t head_size = 0;
  bool has_softcap = false;
  bool has_sinks = false;
};

/// Whether it becomes GroupQueryAttention, which can keep its cache in one buffer.
bool has_grouped_form(const Target& target, ElementType type, const AttentionNeeds& needs);

/// [batch, count] for the new tokens: a prompt starts at 0, and later positions follow the ones in the mask.
Value* emit_new_positions(const Builder& b, Value* mask, Value* count);

}  // namespace onnxsmith
