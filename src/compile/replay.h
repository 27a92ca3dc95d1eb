#pragma once

#include "commands/surgery.h"
#include "execute/editable_model.h"
#include "verify/origins.h"

namespace onnxsmith {

/// Runs the model that is stored at `path` on the trials' inputs, and compares with their outputs.
Verification replay(Runtime& runtime, Model& model, const Path& path, const Path& scratch, std::vector<Trial> trials,
                    const JobOptions& job);

SurgeryResult::Written describe_written(const Model& model, const Path& path, bool has_data_file);

}  // namespace onnxsmith
