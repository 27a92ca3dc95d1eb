#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

inline constexpr const char* unread_positions_rule = "skip-unread-positions";

/// Where only a few fixed positions of a value are read, as a classifier reads the first token, picks them ahead of the
/// layers that work position by position. Returns whether it changed anything.
bool skip_unread_positions(Rewriter& rewriter);
/// For one such Gather or Slice.
bool skip_unread_positions(Rewriter& rewriter, Node& reader);

}  // namespace onnxsmith
