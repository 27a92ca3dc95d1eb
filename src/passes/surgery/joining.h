#pragma once

#include "io/parts_file.h"
#include "ir/model.h"

namespace onnxsmith {

/// The whole that these models, one for each part, are the parts of. Refuses wiring that does not fit them.
Model join_parts(const Parts& wiring, const std::vector<Model*>& models);

}  // namespace onnxsmith
