#pragma once

#include "execute/segment_runner.h"
#include "inputs/input_source.h"

namespace onnxsmith {

struct Trial {
  Sample sample;
  std::vector<Output> outputs;
};

struct Trials {
  std::vector<Trial> done;
  std::string first_rejection;

  std::string why_none() const;
};

using RunAll = std::function<Runs(std::span<const Feeds>)>;

/// Runs a model on each set, trying tamer synthetic inputs until it accepts some. Refuses given ones that it rejects.
Trials run_trials(const InputSource& inputs, const RunAll& run);

}  // namespace onnxsmith
