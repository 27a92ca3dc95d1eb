#pragma once

#include "rewrite/driver.h"
#include "target/target.h"
#include "tensor/block_format.h"

namespace onnxsmith {

/// Respells the nodes that the target's kernels would get wrong, whether we made them or the model came with them.
/// It runs last, and cannot be disabled. Refuses a node that has no safe spelling.
void work_around_kernel_faults(Rewriter& rewriter, const Target& target);

// Its parts for quantized weights. Each returns whether it changed the node.
bool work_around_lookup(Node& lookup, Rewriter& rewriter);
bool work_around_product(Node& product, Rewriter& rewriter, const Target& target);

bool needs_zero_points(const Target& target);
/// Whether `fitted_to_product` succeeds for so many rows, with any number of bits.
bool can_fit_to_product(const BlockFormat& format, int64_t rows, const Target& target);
/// The same weights, stored as the target's MatMulNBits reads them right. Empty when they cannot be.
std::optional<QuantizedMatrix> fitted_to_product(QuantizedMatrix matrix, const Target& target);

}  // namespace onnxsmith
