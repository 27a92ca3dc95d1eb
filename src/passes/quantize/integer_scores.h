#pragma once

#include "passes/quantize/int8_activations.h"

namespace onnxsmith {

/// The products of queries and keys in spelled-out attention, where static layers make both. So an attention stays in
/// float when the error budget or the user has taken one of its projections out.
std::unordered_set<const Node*> find_score_products(const Model& model, const std::vector<Int8Layer>& layers,
                                                    const QuantizeOptions& options, const Selection& selection);

/// Rounds the operands of such a product, unless that would move the attention's weights too far.
bool round_score_operands(Node& product, Rewriter& rewriter, StaticActivations& activations);

}  // namespace onnxsmith
