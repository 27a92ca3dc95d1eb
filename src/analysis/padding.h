#pragma once

#include "ir/model.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// An input [samples, positions] that marks padding.
struct PaddingInput {
  Value* input;
  /// What it holds there: 0 in most masks, 1 or true in PyTorch's own layers, and the padding's id among token ids.
  int64_t mark;
};

/// The inputs that provably mask something when they hold one number throughout, and not when they hold another.
std::vector<PaddingInput> padding_inputs(const Model& model, const SizeRelations& relations);

/// Whether the inputs' numbers decide what is masked, in whatever way.
bool masks_by_data(const Model& model, const SizeRelations& relations);

/// Whether some attention takes its queries and its keys from different inputs, so that there are two sequences.
bool has_cross_attention(const Model& model);

/// The negative number nearest to 0 with which a bias may mask, or minus infinity if the caller gives the bias. None if
/// it has no such number.
std::optional<double> weakest_fill(Value* bias);

}  // namespace onnxsmith
