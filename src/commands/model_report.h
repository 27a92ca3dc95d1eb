#pragma once

// What a report shows beyond a command's result. It is found from the files, after the command has run.

#include "commands/compare.h"
#include "commands/running.h"
#include "compile/result.h"
#include "io/json_file.h"

namespace onnxsmith {

/// Where a model's weights and work are.
struct CostBreakdown {
  struct Share {
    int64_t nodes = 0;
    /// Of the weights that such a node is the first to read.
    double bytes = 0;
    double flops = 0;
  };

  std::map<std::string, Share> by_operator;
  /// NAME=1x3x224x224 for each input. The FLOPs are for these.
  std::vector<std::string> shapes;
};

struct ModelReport {
  std::string name;
  /// What `--json` says of this model.
  Json facts = Json::object();
  std::optional<CostBreakdown> before;
  std::optional<CostBreakdown> after;
  std::optional<LayerComparison> layers;
  std::string why_no_layers;
  std::vector<Benchmark::Operator> times_before;
  std::vector<Benchmark::Operator> times_after;
};

/// Of `result` and of the job's input, either of which may be empty. With `runs`, they are compared layer by layer.
ModelReport report_on_models(std::string name, Json facts, const Job& job, const Path& result, bool runs);

/// For a result that has been timed and published.
void add_times(ModelReport& subject, const Job& job, const OptimizeResult& result);

/// One for each model that a build has put into this folder.
std::vector<ModelReport> report_on_build(const Path& folder);

}  // namespace onnxsmith
