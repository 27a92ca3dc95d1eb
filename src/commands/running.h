#pragma once

#include <map>

#include "base/progress.h"
#include "inputs/synthetic_inputs.h"
#include "io/picture.h"
#include "passes/surgery/pins.h"

namespace onnxsmith {

/// How `run` and `bench` load a model, and what they feed it.
struct RunOptions {
  std::string provider = "cpu";
  /// KEY=VALUE.
  std::vector<std::string> provider_options;
  int64_t device = 0;
  bool is_optimized = false;
  Pins pins;
  Path data;
  Normalization pixels;
  Path runtime;
  Progress progress = no_progress;
};

struct RunResult {
  struct Summary {
    std::string name;
    ElementType type = ElementType::Unknown;
    Ints dims;
    /// Over the finite elements; NaN when there are none.
    double lowest = 0;
    double mean = 0;
    double highest = 0;
    int64_t not_finite = 0;
  };
  struct Run {
    std::string inputs;
    std::vector<Summary> outputs;
    double seconds = 0;
  };

  std::vector<Run> runs;
  Path output;
  std::vector<std::string> warnings;
};

/// Runs each input set once. With `output`, saves inputs and outputs there as test_data_set_N.
RunResult run_model(const Path& model, const RunOptions& options, const Path& output, bool overwrite);

struct Benchmark {
  struct Operator {
    std::string type;
    int64_t nodes = 0;
    /// In one run.
    double seconds = 0;
  };
  struct Timing {
    Path model;
    double load_seconds = 0;
    /// Of each run, in order.
    std::vector<double> seconds;
    /// The slowest first.
    std::vector<Operator> operators;
  };

  std::string inputs;
  std::vector<Timing> models;
  /// The second's time over the first's, for each round.
  std::vector<double> ratios;
};

/// Between the nearest two where no value has exactly this share below it.
double percentile(std::vector<double> values, double share);

/// Times one model, or two in turns. Without `runs`, for about `seconds`.
Benchmark benchmark(const std::vector<Path>& models, const RunOptions& options, std::optional<int64_t> runs,
                    double seconds);

}  // namespace onnxsmith
