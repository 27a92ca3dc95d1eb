#pragma once

#include <unordered_map>

#include "execute/sandbox.h"
#include "execute/trials.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// What some values held in one run. One in a branch that was not taken is missing; one in a Loop has its first trip.
struct Capture {
  Sample sample;
  std::unordered_map<const Value*, Tensor> tensors;
};

struct Captures {
  std::vector<Capture> runs;
  /// Why there are none.
  Diagnostic failure;
};

struct CapturePlan {
  Values wanted;
  InputSource inputs;
  /// Fed in every run, besides those.
  Feeds fixed;
  /// Round 16-bit values as a GPU does.
  bool rounds_to_16_bits = false;
  MemoryLimit memory;
  Progress progress = no_progress;
};

/// Runs an opened model in segments, and leaves it as it is. The tensors wait in a temporary file.
Captures capture_values(Runtime& runtime, Rewriter& rewriter, const CapturePlan& plan);

}  // namespace onnxsmith
