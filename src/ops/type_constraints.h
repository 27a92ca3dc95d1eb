#pragma once

#include <functional>
#include <map>

#include "ir/model.h"

namespace onnxsmith {

/// The element type that the operator's definition gives one of its inputs or outputs: the only one that is allowed
/// there, or that of an input that must have the same. Unknown otherwise.
ElementType required_type(const Node& node, size_t index, bool is_output, const Opsets& opsets);

/// By the names of an operator's type parameters, such as T.
using BoundTypes = std::map<std::string, ElementType>;
/// For a standard operator as this opset defines it. Empty if it does not, or does not allow one of the node's types.
/// `skips` names inputs that do not count.
std::optional<BoundTypes> bound_types(const Node& node, int64_t opset, const std::function<bool(size_t)>& skips = {});

}  // namespace onnxsmith
