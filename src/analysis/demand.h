#pragma once

// Which positions of a value anyone reads.

#include "ops/operands.h"

namespace onnxsmith {

/// For each input of a node, an axis. None for an input that is needed whole.
using InputAxes = std::vector<std::optional<int64_t>>;

/// Where the node works position by position along this axis of its result: the axis of each input from which the
/// same position is read.
std::optional<InputAxes> axes_behind(const Node& node, int64_t axis);

/// A few fixed positions of one axis, which a Gather or a Slice reads of its first input.
struct Pick {
  Node* node;
  int64_t axis;
  /// None for a Gather, which has one constant index.
  std::optional<SliceAxis> cut;

  static std::optional<Pick> of(Node& node);
};

/// A node of whose result only the positions of a pick are read.
struct PartlyRead {
  Node* node;
  InputAxes inputs;
};

/// All that is computed for the sake of the pick alone, and position by position, in topological order.
std::vector<PartlyRead> work_behind(const Pick& pick);

}  // namespace onnxsmith
