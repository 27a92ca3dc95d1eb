#pragma once

#include "execute/sandbox.h"
#include "execute/segment_runner.h"
#include "inputs/synthetic_inputs.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// The model and the user's data, ready to be run in the sandbox, all samples through a few layers at a time.
struct CalibrationRun {
  Runtime& runtime;
  Rewriter& rewriter;
  std::span<const Sample> samples;
  const MemoryLimit& limit;
  const Progress& progress;

  using Run = std::function<void(Watch)>;
  /// Returns what `work` does, which is given a function that makes the run. Refuses data that the model fails on.
  std::string watch(const std::function<std::string(const Run&, const Progress&)>& work) const;
};

}  // namespace onnxsmith
