#pragma once

#include "ir/model.h"

namespace onnxsmith {

/// Makes a model fit to be written. Each output gets a value of its own that bears its name, through an
/// Identity where nothing else will do, and all names become unique. Names that already are, stay.
void assign_names(Model& model);

}  // namespace onnxsmith
