#pragma once

#include "passes/surgery/cutting.h"

namespace onnxsmith {

/// Where two versions of a model differ, as two pieces with the same inputs and outputs.
struct DifferingPieces {
  Piece before;
  Piece after;
};

/// The pieces start at tensors that both models compute alike, and end at the first of the `trusted` names that they
/// compute differently. Empty when there is none. The models must be inferred, and are changed.
std::optional<DifferingPieces> cut_out_difference(Model& before, Model& after,
                                                  const std::function<bool(const std::string&)>& is_trusted);

}  // namespace onnxsmith
