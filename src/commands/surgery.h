#pragma once

#include "commands/inspect.h"
#include "passes/surgery/blocks.h"
#include "passes/surgery/interface.h"
#include "publish/destination.h"

namespace onnxsmith {

/// What `edit`, `extract`, `split` and `make-tests` made.
struct SurgeryResult {
  struct Written {
    Path path;
    /// Empty when the weights are inside the model.
    Path data_file;
    /// For a unit model: the call or the scope that it is from.
    std::string place;
    Statistics statistics;
    std::vector<Inspection::Terminal> inputs;
    std::vector<Inspection::Terminal> outputs;
  };

  Path output;
  std::vector<Written> models;
  bool has_real_inputs = false;
  Verification verification;
  std::vector<std::string> warnings;
  /// Why nothing was written. Empty on success.
  std::string failure;
  double seconds = 0;
};

SurgeryResult edit(const JobOptions& job, const InterfaceEdits& edits);

// Tensors are given by name, singly or with commas between. Pins only size the synthetic inputs.

/// Without `inputs` it starts at the model's inputs, and without `outputs` it ends at its outputs.
SurgeryResult extract(const JobOptions& job, const std::vector<std::string>& inputs,
                      const std::vector<std::string>& outputs, const Pins& pins);

/// Writes part1.onnx, part2.onnx and so on, and parts.json, into a folder.
SurgeryResult split_model(const JobOptions& job, const std::vector<std::string>& cuts, const Pins& pins);

struct UnitOptions {
  BlockSelector selector;
  /// What the cases' names start with. By default the selector's word.
  std::string name;
  std::optional<int64_t> most_cases;
  Pins pins;
};

SurgeryResult make_tests(const JobOptions& job, const UnitOptions& options);

}  // namespace onnxsmith
