#pragma once

#include <functional>
#include <vector>

#include "assess/assessment.h"
#include "base/stopwatch.h"

namespace onnxsmith {

/// Between the nearest two where no value has exactly this share below it.
double percentile(std::vector<double> values, double share);

/// Times an original and a result in turns, so that a busy machine slows both alike.
class Race {
 public:
  /// Runs one of them on an input, and returns the seconds, or 0 if it cannot be timed.
  using Run = std::function<double(bool is_result, size_t input)>;

  explicit Race(Run run) : run_(std::move(run)) {}

  /// The first round only warms up.
  void round(size_t input);
  /// Goes on with inputs from 0 to `count`, until the times are steady or the race has lasted `seconds`.
  std::optional<Timing> finish(size_t count, double seconds);

 private:
  Run run_;
  Stopwatch stopwatch_;
  std::vector<Timing> rounds_;
};

}  // namespace onnxsmith
