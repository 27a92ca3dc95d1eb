#pragma once

#include "ir/model.h"

namespace onnxsmith {

/// The element type that the operator's definition gives one of its inputs or outputs: the only one that is allowed
/// there, or that of an input that must have the same. Unknown otherwise.
ElementType required_type(const Node& node, size_t index, bool is_output, const Opsets& opsets);

}  // namespace onnxsmith
