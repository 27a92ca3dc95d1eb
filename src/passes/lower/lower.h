#pragma once

#include "rewrite/driver.h"
#include "target/target.h"

namespace onnxsmith {

/// Rules that turn every private operator into the best form that the target has at the model's opset, or else
/// back into primitive operators. `target` must outlive them.
Rules lowering_rules(const Target& target);

/// The lowest opset at which the target has a fused form of a private operator, for any type if it is Unknown.
std::optional<int64_t> opset_for_fused(const Target& target, std::string_view private_kind, ElementType type);

/// The rules that leave no private operator behind, and so cannot be disabled.
inline constexpr const char* lowering_rule = "lower";

}  // namespace onnxsmith
