#pragma once

#include "ir/model.h"

namespace onnxsmith {

/// Makes sparse initializers dense ones like any other. They take no more memory that way.
void expand_sparse_weights(Model& model);

/// Stores those sparse again that no rewrite has filled in.
void restore_sparse_weights(Model& model);

}  // namespace onnxsmith
