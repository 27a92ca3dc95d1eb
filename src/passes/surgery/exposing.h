#pragma once

#include "ir/graph.h"

namespace onnxsmith {

/// A value of the main graph that shows `value`. Out of an If, it is empty in runs that take the other branch. Out of a
/// Loop or a Scan, it has a new first axis for the trips.
Value* expose(Value* value);

}  // namespace onnxsmith
