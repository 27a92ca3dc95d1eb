#pragma once

// The layers that onnxruntime-genai's builder means by its options.

#include "importers/decoder_config.h"
#include "plan/goal.h"

namespace onnxsmith {

/// Whether the options tell the products for queries, keys and values apart, which are one otherwise.
bool needs_projections_apart(const Goal& goal);

/// For the builder's groups of layers, to come before the user's own.
std::vector<LayerBits> builders_layer_bits(const Goal& goal, const DecoderConfig& decoder);

}  // namespace onnxsmith
