#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

// Makes ONNX Runtime's CPU provider compute what a GPU would.

/// Whether the CPU has no kernel for this fused node, so that only its expansion can run.
bool needs_expansion(const Node& node);
/// Whether a node of an inferred model takes or gives 16-bit floats.
bool has_16_bit_floats(const Model& model);

/// Rotary tables are often made in fp64, for which older releases have a sine but no cosine.
void replace_double_cosines(Rewriter& rewriter);
/// Both of the above.
void expand_for_cpu(Rewriter& rewriter);

/// The CPU provider computes 16-bit nodes in fp32 and drops the casts between them, which hides overflow. This rounds
/// every such value explicitly, and those that fused kernels store between their steps.
void round_to_16_bits(Rewriter& rewriter);

/// Leaves fp32 matrices and kernels the digits of fp16.
void round_weights(Model& model);

}  // namespace onnxsmith
