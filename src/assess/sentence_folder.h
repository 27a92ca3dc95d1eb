#pragma once

#include "passes/surgery/summaries.h"

namespace onnxsmith {

/// The pooling of the sentence-transformers folder that holds this model, directly or in a subfolder such as onnx/.
/// Refuses one that does more than pool and normalise.
Summary pooling_beside(const Path& model);

}  // namespace onnxsmith
