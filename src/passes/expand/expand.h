#pragma once

#include <functional>

#include "rewrite/driver.h"

namespace onnxsmith {

// Fused operators spelled out from their contracts. This code shares nothing with the lowering that emits them, so
// that running an expansion checks the lowering. Norms and activations that the CPU runs come out still fused;
// `adoption_rules` takes those further.

/// Told each value that a kernel keeps in its own element type between its steps. Returns what to go on with.
using Stores = std::function<Value*(Value*)>;

/// Emits what computes the node's outputs, in their order. Empty when the node has no expansion, or uses a feature
/// that its expansion lacks.
Values emit_expansion(const Node& node, Rewriter& rewriter, const Stores& stores = std::identity{},
                      bool zeroes_dead_rows = false);
/// ONNX Runtime's Attention as a MatMul and a MultiHeadAttention. Empty where that lacks one of its features.
Values emit_attention_behind_product(const Node& attention, Rewriter& rewriter);

bool has_expansion(const Node& node);
/// Whether the expansion tells `stores` of any value.
bool stores_inner_values(const Node& node);

/// Expands the nodes for which `is_wanted` holds. In the standard Attention a query that sees no key attends evenly,
/// or gives zeros if `zeroes_dead_rows` says so.
Rule expansion_rule(std::function<bool(const Node&)> is_wanted, std::function<bool()> zeroes_dead_rows = {});

}  // namespace onnxsmith
