#pragma once

#include "execute/trials.h"
#include "verify/comparison.h"

namespace onnxsmith {

/// How one model in one setting did on all trials.
struct Outcome {
  /// An output's worst difference, and the trial that shows it.
  struct Worst : Difference {
    size_t trial = 0;
  };

  /// Why it did not run. Nothing else is set then.
  std::string failure;
  Runs runs;
  std::vector<Worst> worst;

  /// Null if the output was not compared.
  const Worst* of(const std::string& output) const;
};

/// Compares each run with the one that it should equal.
Outcome compare_runs(const Runs& wanted, Runs got, Precisions precisions);

}  // namespace onnxsmith
