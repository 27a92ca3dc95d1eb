#pragma once

#include "ir/model.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// An input [samples, positions] that marks padding.
struct PaddingInput {
  Value* input;
  /// What it holds there: 0 in most models, and 1 or true in PyTorch's own layers.
  int mark;
};

/// The inputs that provably mask something when they hold one mark throughout, and not when they hold the other.
std::vector<PaddingInput> padding_inputs(const Model& model, const SizeRelations& relations);

/// The negative number nearest to 0 with which a bias may mask, or minus infinity if the caller gives the bias. None if
/// it has no such number.
std::optional<double> weakest_fill(Value* bias);

}  // namespace onnxsmith
