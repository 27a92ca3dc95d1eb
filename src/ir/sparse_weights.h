#pragma once

#include "ir/model.h"

namespace onnxsmith {

bool has_sparse_initializers(const Model& model);

/// Makes sparse initializers dense ones like any other. They take no more memory that way.
void expand_sparse_weights(Model& model);

/// Stores those sparse again that no rewrite has filled in: as initializers, or else in Constant nodes, which is the
/// only form that ONNX's checker takes.
void restore_sparse_weights(Model& model, bool as_initializers);

}  // namespace onnxsmith
