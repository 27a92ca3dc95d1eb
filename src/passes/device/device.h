#pragma once

// Rewrites that keep a finished model on a GPU provider, in the order in which they run. Simplifying would undo them.
// They change the main graph only: a model with subgraphs goes to and fro anyway.

#include "rewrite/driver.h"
#include "target/target.h"

namespace onnxsmith {

/// Pads the keys of a biased attention to a length that its fast kernel takes.
void align_keys(Rewriter& rewriter, const Target& target);
/// Lets MatMulNBits add the bias that follows it.
void add_bias_in_blocks(Rewriter& rewriter, const Target& target);
/// For a provider whose products add up in fp16: lets the long ones compute in fp32. Their weights stay stored in fp16.
/// In a model that `is_sensitive` to rounding, shorter ones do too.
void sum_in_fp32(Rewriter& rewriter, bool is_sensitive);
/// Spells operators that the provider lacks with ones that it has.
void respell_for_provider(Rewriter& rewriter, const Target& target);
/// Computes masks and positions in int32 where the provider has no kernel for int64.
void narrow_integers(Rewriter& rewriter, const Target& target);
/// Lets a node compute in another type if the provider lacks its own, and that loses nothing.
void retype_for_provider(Rewriter& rewriter, const Target& target);
/// Makes the sizes that the device computes with on the device, so that none has to be copied there.
void move_sizes_to_device(Rewriter& rewriter, const Target& target);

inline constexpr const char* align_keys_rule = "align-keys";
inline constexpr const char* block_bias_rule = "fuse-block-bias";
inline constexpr const char* fp32_sums_rule = "widen-long-sums";
inline constexpr const char* provider_spelling_rule = "respell-for-provider";
inline constexpr const char* narrow_integers_rule = "narrow-integers";
inline constexpr const char* device_sizes_rule = "move-sizes-to-device";
inline constexpr const char* narrow_integers_assumption =
    "open sizes and positions are below 8 million, so that 32 bits hold what is computed from them";

/// `edit_each_node` for the main graph, unless the rule is disabled.
inline void edit_main_graph(Rewriter& rewriter, const char* rule, const std::function<bool(Node&)>& change) {
  edit_each_node(rewriter, rule, Exactness::Rounding,
                 [&](Node& node) { return !node.graph().owner() && rewriter.is_enabled(rule) && change(node); });
}

/// The operands that have the type which a node computes in, leaving out sizes, axes and conditions.
std::vector<size_t> computed_operands(const Node& node, const Opsets& opsets);

}  // namespace onnxsmith
