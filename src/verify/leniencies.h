#pragma once

// Every ground on which an output that is off by more than its tolerance is judged more mildly. Each rests on what the
// original itself does, or on a check of the parts.

#include "verify/check.h"

namespace onnxsmith {

/// How the candidate ran.
enum class Stage : uint8_t { Plain, Optimized, OnProvider };

inline constexpr std::string_view at_default_level = "at ONNX Runtime's default optimization level, ";

struct StageRun {
  Stage stage;
  Outcome outcome;
  /// Its difference from the original under the same optimizations, once an output has needed that.
  std::optional<Outcome> from_optimized;
  /// Likewise, what is left of it beside the noise of fully masked rows.
  std::optional<Outcome> beside_noise;
};

/// For an output that has just been found `off`: the first leniency that applies lifts or softens its verdict.
void apply_leniencies(Check& check, StageRun& run, CheckedOutput& output, const Difference& off);

/// For an output that loses too much by quantizing: it gets its verdict from `before` back if the layers may speak for
/// it.
void excuse_loss_by_parts(Check& check, CheckedOutput& output, const OutputLoss& loss, const Verdict& before);

/// For a model whose parts are each right.
void excuse_rounding_by_parts(CheckedOutput& output);

}  // namespace onnxsmith
