#pragma once

#include "analysis/masks.h"
#include "rewrite/driver.h"
#include "target/target.h"

namespace onnxsmith {

/// What the choice of forms depends on.
struct Lowering {
  Target target = find_target("cpu");
  PaddingPromise promise;
  /// Never use the Attention operator that holds its own projection.
  bool prefers_multi_head = false;
};

/// Rules that turn every private operator into the best form that the target has at the model's opset, or else
/// back into primitive operators. `lowering` must outlive them.
Rules lowering_rules(const Lowering& lowering);
/// Rules that get private operators ready for their forms, and so run to their end first.
Rules preparation_rules(bool approximates_gelu);

/// The lowest opset at which the target has a fused form of a private operator, for any type if it is Unknown.
std::optional<int64_t> opset_for_fused(const Target& target, std::string_view private_kind, ElementType type);

/// The rules that leave no private operator behind, and so cannot be disabled.
inline constexpr const char* lowering_rule = "lower";

/// Switches off a part of another rule.
inline constexpr const char* skip_norm_bias_rule = "fuse-skip-norm-bias";

}  // namespace onnxsmith
