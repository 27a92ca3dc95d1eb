#pragma once

#include "execute/capture.h"
#include "passes/surgery/cutting.h"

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

/// Writes each trial as FOLDER/test_data_set_N, with the inputs in the order of `origins`.
void write_trials(const std::vector<Trial>& trials, const Origins& origins, const Path& folder);

}  // namespace onnxsmith
