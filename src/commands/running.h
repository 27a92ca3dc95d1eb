#pragma once

#include "assess/speed.h"
#include "request/job.h"

namespace onnxsmith {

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
  /// The CPU has no kernel for some node, and computed what a GPU would.
  bool is_emulated = false;
  Path output;
  std::vector<std::string> warnings;
};

/// Runs each input set once. With an output, saves inputs and outputs there as test_data_set_N.
RunResult run_model(const Request& request);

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

/// On the CPU. A run takes about `seconds`.
std::vector<Benchmark::Operator> time_by_operator(const Job& job, const Path& model, const Sample& sample,
                                                  double seconds);

/// Times one model, or two in turns.
Benchmark benchmark(const Request& request);

}  // namespace onnxsmith
