#pragma once

#include "passes/simplify/simplify.h"
#include "rewrite/match.h"

namespace onnxsmith {

/// Rules that need no shapes and bring everything into the open: constants, functions, dead nodes.
Rules opening_rules();
Rules size_rules();
Rules identity_rules();
Rules folding_rules(const Evaluator& evaluator);
Rules duplicate_rules();
Rules layout_rules();
Rules cast_rules();
Rules slice_rules();
Rules absorption_rules();

void merge_duplicate_weights(Rewriter& rewriter);

/// A constant Reshape target that turns `from` into `to` for every size, empty tensors included.
/// `inferred_axis` may be -1 regardless, where the original target had it so.
std::optional<Ints> constant_reshape_target(const Dims& from, const Dims& to, std::optional<size_t> inferred_axis);
/// Where a Reshape node's target has its -1.
std::optional<size_t> inferred_axis(const Node& node);

}  // namespace onnxsmith
