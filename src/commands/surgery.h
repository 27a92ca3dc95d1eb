#pragma once

#include "commands/inspect.h"
#include "publish/destination.h"
#include "verify/origins.h"
#include "verify/verifier.h"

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
  InputSource::Origin inputs = InputSource::Origin::Synthetic;
  Verification verification;
  /// The positions that --pooling takes, in words.
  std::string pooled;
  std::vector<std::string> warnings;
  /// Why nothing was written. Empty on success.
  std::string failure;
  double seconds = 0;

  /// Notes where they come from, and returns them.
  InputSource uses(InputSource chosen) {
    inputs = chosen.origin;
    warnings.append_range(chosen.warnings);
    return chosen;
  }
};

SurgeryResult edit(const Request& request);
SurgeryResult extract(const Request& request);
/// Writes part1.onnx, part2.onnx and so on, and parts.json, into a folder.
SurgeryResult split_model(const Request& request);
SurgeryResult make_tests(const Request& request);

/// Runs the model that is stored at `path` on the trials' inputs, and compares with their outputs.
Verification replay(Runtime& runtime, Model& model, const Path& path, const Path& scratch, std::vector<Trial> trials,
                    const Job& job);

SurgeryResult::Written describe_written(const Model& model, const Path& path, bool has_data_file);

}  // namespace onnxsmith
