#pragma once

#include "ir/graph.h"

namespace onnxsmith {

/// What a graph does with an input that may hold indices or a mask.
struct InputUsage {
  /// It indexes tables, and must lie below each of these.
  Dims limits;
  /// The constants that its numbers are compared with.
  Ints compared_with;
  /// It is only ever told apart as zero or one.
  bool is_mask = false;
  /// Whatever it indexes counts negative numbers from the end.
  bool may_be_negative = true;
};

/// The extent that a use indexes into, if it does.
std::optional<Dim> indexed_extent(Use use);

InputUsage usage_of(const Value& input);

/// The inputs that a promise about padding is about: masks of batch by position.
std::vector<std::string> padding_masks(const Graph& graph);

}  // namespace onnxsmith
