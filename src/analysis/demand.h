#pragma once

// Which positions of a value anyone reads. Positions are a Step through the value's elements, so they keep their
// meaning where a Reshape merges their axis with others.

#include "algebra/view.h"
#include "ops/operands.h"

namespace onnxsmith {

Step step_along(const Dims& shape, int64_t axis);

/// The axis that holds a step, and the step's stride along it.
struct Place {
  int64_t axis;
  Dim stride;

  static std::optional<Place> of(const Step& step, const Dims& shape);
};

/// Our own attention, or the standard one where it has nothing more: the positions are the second last axis of queries,
/// keys and values, and the mask is a bias or booleans of rank 4. The standard one is never replaced, since releases of
/// the runtime disagree on a query that sees no key.
bool is_plain_attention(const Node& node);

/// For each input of a node, its positions. None for an input that is needed whole.
using InputSteps = std::vector<std::optional<Step>>;

/// Where the producer works position by position: where each input has the positions that are read for those of
/// `result`.
std::optional<InputSteps> steps_behind(const Value& result, const Step& positions);

/// A few fixed positions of one axis, which a Gather or a Slice reads of its first input.
struct Pick {
  const Node* node;
  int64_t axis;
  /// None for a Gather, which has one constant index.
  std::optional<SliceAxis> cut;

  static std::optional<Pick> of(const Node& node);
};

/// A node of whose results only the positions of a pick are read.
struct PartlyRead {
  Node* node;
  /// In the result that was asked for last, which for a layout is the only one.
  Step positions;
  InputSteps inputs;
};

/// All that is computed for the sake of the pick alone, and position by position, in topological order.
std::vector<PartlyRead> work_behind(const Pick& pick);

}  // namespace onnxsmith
