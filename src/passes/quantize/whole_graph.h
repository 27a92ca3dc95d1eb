#pragma once

// QDQ for an NPU that computes in integers only: every tensor has a scale, in 16 or 8 bits.

#include "passes/precision/ranges.h"
#include "passes/quantize/int8_writer.h"

namespace onnxsmith {

/// Replaces the numbers that hide keys from a Softmax by the smallest that still do, going by the measured scores.
/// One scale could not hold both -3e38 and a score.
void shrink_mask_fills(Rewriter& rewriter, const Ranges& ranges);
inline constexpr const char* mask_fill_rule = "shrink-mask-fills";

/// The fp32 tensors that are computed or fed in the main graph.
std::vector<const Value*> all_activations(const Model& model);

/// Puts each node that the chip has between DequantizeLinear and QuantizeLinear. A constant that is in no layer gets
/// one scale. Returns the integer values that it made.
QuantizedValues write_whole_graph(Rewriter& rewriter, const std::vector<Int8Layer>& layers,
                                  const Int8Calibration& calibration, const QuantizeOptions& options,
                                  const Selection& selection, const Chip& chip);

}  // namespace onnxsmith
