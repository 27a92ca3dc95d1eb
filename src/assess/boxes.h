#pragma once

#include <array>

#include "runtime/runtime.h"

namespace onnxsmith {

struct Box {
  /// Two opposite corners.
  std::array<double, 4> corners{};
  int64_t label = 0;
  double score = 0;
};

/// What a detector finds in one picture of a batch, with a score of at least 0.5. Empty for outputs that are not
/// a detector's: queries as DETR has them, a grid as YOLO has it, or boxes with their scores and labels.
std::optional<std::vector<Box>> boxes_in(const std::vector<Output>& outputs, int64_t row);

/// How many of them have a partner with the same label that overlaps by at least a half.
int64_t count_matches(const std::vector<Box>& wanted, const std::vector<Box>& got);

}  // namespace onnxsmith
