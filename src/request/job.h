#pragma once

#include "execute/sandbox.h"
#include "inputs/resolve_inputs.h"
#include "passes/surgery/pins.h"
#include "request/request.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// What the commands that run or write a model have in common: where from, where to, and how it is checked.
struct Job {
  Path input;
  Path output;
  bool external_data = false;
  /// Empty for the usual one.
  std::string data_name;
  bool overwrite = false;
  bool verify = true;
  bool require_verified = false;
  InputRequest inputs;
  Pins pins;
  Path runtime;
  /// By default it follows the precision.
  std::optional<double> tolerance;
  MemoryLimit memory;
  Progress progress = no_progress;
};

/// Refuses options that contradict each other.
Job job_of(const Request& request);

/// What to run the job's model on, judging by a simplified copy of it. `prepare` changes that copy first; by default it
/// pins the sizes.
InputSource inputs_for(const Job& job, Runtime& runtime, const std::function<void(Model&)>& prepare = {});

}  // namespace onnxsmith
