#pragma once

#include "passes/surgery/cutting.h"
#include "pipeline/surgery.h"
#include "pipeline/workpiece.h"

namespace onnxsmith {

// Checks a model that was cut from another by what the original's tensors held.

/// What one of its inputs or outputs stands for in the original.
struct Origin {
  std::string name;
  Value* value = nullptr;
  bool is_shape = false;
};

struct Origins {
  std::vector<Origin> inputs;
  std::vector<Origin> outputs;

  Values values() const;
  /// Empty for a run that did not reach an input, or any output.
  std::optional<Trial> trial(const Capture& capture) const;
  std::vector<Trial> trials(const Captures& captures) const;
};

Origins origins_of(const Piece& piece);

/// Runs the model that is stored at `path` on the trials' inputs, and compares with their outputs.
Verification replay(Runtime& runtime, Model& model, const Path& path, const Path& scratch, std::vector<Trial> trials,
                    const JobOptions& job);

/// Writes each trial as FOLDER/test_data_set_N, with the inputs in the order of `origins`.
void write_trials(const std::vector<Trial>& trials, const Origins& origins, const Path& folder);

SurgeryResult::Written describe_written(const Model& model, const Path& path, bool has_data_file);

}  // namespace onnxsmith
