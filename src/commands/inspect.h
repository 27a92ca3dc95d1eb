#pragma once

#include "analysis/statistics.h"
#include "compile/npu/npu_result.h"
#include "io/metadata.h"
#include "request/job.h"

namespace onnxsmith {

struct Inspection {
  struct Terminal {
    std::string name;
    DeclaredType type;
    bool has_default = false;
  };

  /// A narrow place.
  struct Cut {
    Terminal tensor;
    std::vector<std::string> others;
    /// Of all that crosses; empty until the sizes are pinned.
    std::optional<uint64_t> bytes;
    double nodes_before = 0;
    double weights_before = 0;
  };

  Path path;
  /// Of the model file and its data files.
  uint64_t file_bytes = 0;
  std::vector<Path> data_files;
  int64_t ir_version = 0;
  Opsets opsets;
  int64_t functions = 0;
  std::vector<Terminal> inputs;
  std::vector<Terminal> outputs;
  Statistics statistics;
  Flops flops;
  Metadata metadata;
  std::optional<std::vector<Cut>> cuts;
  std::optional<NpuFit> npu;
  /// What the metadata says must hold of the inputs, in words.
  std::vector<std::string> assumptions;
};

std::vector<Inspection::Terminal> inputs_of(const Graph& graph);
std::vector<Inspection::Terminal> outputs_of(const Graph& graph);

/// Reads no weights.
Inspection inspect(const Request& request);

}  // namespace onnxsmith
