#pragma once

#include "passes/simplify/simplify.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {

/// Rules that need no shapes and bring everything into the open: constants, functions, dead nodes.
Rules opening_rules();
Rules size_rules();
Rules identity_rules();
Rules folding_rules(const Evaluator& evaluator);
Rules duplicate_rules();
Rules layout_rules();
Rules transpose_rules();
Rules cast_rules();
Rules loop_rules();
Rules retired_operator_rules();
Rules slice_rules();
Rules absorption_rules();

void merge_duplicate_weights(Rewriter& rewriter);

}  // namespace onnxsmith
