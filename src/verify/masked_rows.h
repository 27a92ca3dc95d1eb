#pragma once

// Where a mask such as -10000 is added to all scores of a row, they keep only a few digits, and which ones depends on
// the order of the additions. The outputs of such rows are noise in the original.

#include "execute/segment_runner.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Moves the input of each Softmax by a few units in its last place, unless a fill has absorbed it entirely.
Watch jitter_scores(Rewriter& rewriter);

/// `got`, moved toward `wanted` in each row by as much as that row differs in `jittered`.
Runs without_noise(Runs got, const Runs& wanted, const Runs& jittered);

}  // namespace onnxsmith
