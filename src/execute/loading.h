#pragma once

#include "analysis/inference.h"
#include "base/staging.h"
#include "inputs/input_profile.h"
#include "io/model_reader.h"
#include "passes/simplify/simplify.h"
#include "passes/surgery/pins.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// Reads a model and checks its nodes and functions, so that passes can rely on them.
ModelFile load_model(const Path& path);

/// Refuses pinned sizes with which the model cannot run.
void check_pins(const Path& path, const Pins& pins, const Inference& inference);

/// Why no rule may touch the model; empty when they may.
std::string why_not_rewritable(const Model& model);

Evaluator evaluator_on(Runtime& runtime);

/// Simplifies a model that is only to be run, in order to see what its inputs must be like.
InputProfile profile_simplified(Model& model, Inference& inference, Runtime& runtime);

/// What ONNX Runtime should run for a model that is stored at `stored`: that very file where possible, or else
/// a binary copy at `scratch` with its random operators seeded.
Path runnable_file(ModelFile& file, const Path& stored, const Path& scratch);
/// Always such a copy.
Path runnable_copy(Model& model, const Path& scratch);
/// The same for a model that has just been written to `stored`.
Path runnable_file(Model& model, const Path& stored, const Path& scratch);

/// The same for a model that is not loaded, with a temporary folder for that copy.
class RunnableFile {
 public:
  explicit RunnableFile(const Path& model);

  const Path& path() const { return path_; }

 private:
  Staging scratch_;
  Path path_;
};

}  // namespace onnxsmith
