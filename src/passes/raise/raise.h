#pragma once

#include "rewrite/driver.h"

namespace onnxsmith {

/// Rules that recognise a private operator in the primitive operators that spell it.
struct Recogniser {
  /// The private operator that comes out.
  std::string kind;
  Rules rules;
};

std::vector<Recogniser> norm_recognisers();
std::vector<Recogniser> activation_recognisers();
/// Softmax is standard in every opset, so it needs no private operator.
Rules softmax_rules();
Recogniser rotary_recogniser();
Recogniser attention_recogniser();

/// Why the block around a Softmax is not fused attention; empty when the graph gives no reason.
std::string why_not_attention(Node& softmax, int64_t opset, const SizeRelations& relations);

/// Rules that turn operators that came fused into private ones, so that lowering chooses their form too.
Rules adoption_rules();

}  // namespace onnxsmith
