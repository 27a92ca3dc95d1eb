#pragma once

#include "execute/capture.h"
#include "io/model_reader.h"
#include "passes/surgery/pins.h"

namespace onnxsmith {

/// A model with its inference and a rewriter, for commands that work on tensors by name.
class EditableModel {
 public:
  /// `prepare` may change the model before it is inferred.
  explicit EditableModel(const Path& path, const std::function<void(Model&)>& prepare = {});
  explicit EditableModel(ModelFile file);

  ModelFile& file() { return file_; }
  Model& model() { return file_.model; }
  Inference& inference() { return inference_; }
  Rewriter& rewriter() { return rewriter_; }

  /// Inlines functions, so that their tensors have names and sizes. Changes nothing that is computed.
  void open();

 private:
  ModelFile file_;
  Inference inference_{file_.model};
  Rewriter rewriter_{file_.model, inference_};
};

}  // namespace onnxsmith
