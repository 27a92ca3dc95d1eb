#pragma once

#include "execute/sandbox.h"
#include "execute/trials.h"
#include "passes/precision/ranges.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Runs an fp32 model to see what fp16 would do to it. The model is left as it is.
Ranges measure_ranges(Runtime& runtime, Rewriter& rewriter, const InputSource& inputs, const MemoryLimit& limit,
                      const Progress& progress);

}  // namespace onnxsmith
