#pragma once

#include "compile/transform.h"

namespace onnxsmith {

struct AttentionCensus {
  struct Miss {
    std::string where;
    std::string reason;
  };

  int64_t fused = 0;
  std::vector<Miss> misses;

  int64_t total() const { return fused + std::ssize(misses); }
};

/// Counts the attention blocks of a finished model, and says of each that is not fused why.
AttentionCensus take_attention_census(Rewriter& rewriter, const TransformOptions& options);

}  // namespace onnxsmith
