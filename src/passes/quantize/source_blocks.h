#pragma once

#include "passes/quantize/quantize.h"

namespace onnxsmith {

/// For weights that another tool has quantized: gives each layer the format that keeps its levels, or else the bits
/// that spare them. A product over matrices that need different formats becomes one for each.
void follow_source_blocks(Rewriter& rewriter, Layers& layers, const QuantizeOptions& options, const Target& target);

/// Whether the layer's format holds the very levels and scales that its weights were decoded from.
bool keeps_levels(const Layer& layer);
QuantizedMatrix kept_levels(const Layer& layer);

/// "Q4_K", or "Q5_K+Q6_K" for several. Empty for weights that were floats.
std::string source_format(const Layer& layer);

}  // namespace onnxsmith
