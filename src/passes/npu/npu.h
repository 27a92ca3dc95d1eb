#pragma once

// Rewrites for an NPU, in the order in which they run. `limits` must outlive the rules.

#include "rewrite/driver.h"
#include "rewrite/emit_layout.h"
#include "target/npu_limits.h"

namespace onnxsmith {

/// Other spellings for nodes that would fall to the CPU or fail. They may leave tensors of any rank.
Rules npu_spelling_rules(const NpuLimits& limits);
Rules npu_mask_rules();

/// Bring tensors down to the NPU's rank. From here on, rules that shorten layouts would undo the work.
Rules npu_rank_rules(const NpuLimits& limits);

/// The same for Transposes. It runs last, since the rules above may find them a better form.
Rule high_transpose_rule(const NpuLimits& limits);

/// Gives each Transpose that breaks a limit one chance to become several that do not.
void fit_transposes(Rewriter& rewriter, const NpuLimits& limits);

/// Work around faults of the compiler. Any simplification would undo them.
Rules npu_quirk_rules();

inline constexpr int64_t sum_takes_axes = 13;
inline constexpr const char* respell_rule = "respell-for-npu";
inline constexpr const char* fit_transposes_rule = "fit-transposes";

/// Emits the node's Transpose within the limits, or with `must` at least within the rank. Null when it cannot.
Value* emit_fitted_transpose(const Node& node, Rewriter& rewriter, const NpuLimits& limits, bool must);

/// No size on an NPU is 0.
inline LayoutEmitter emitter_at(const Node& node, Rewriter& rewriter) {
  LayoutEmitter emitter(rewriter, node.inputs());
  emitter.nothing_is_empty = true;
  return emitter;
}

}  // namespace onnxsmith
