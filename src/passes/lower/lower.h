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
  bool merges_projections = true;
  bool fuses_embeddings = true;
  /// The model has a KV cache, and so mostly gets one token at a time. Then fewer nodes are faster.
  bool decodes = false;
  /// What is fp32 now is about to become fp16 where it can.
  bool is_for_fp16 = false;
  /// Products are about to get integer kernels, which take a residual sum and its bias from one node.
  bool is_for_integers = false;

  ElementType final_type(ElementType type) const {
    return is_for_fp16 && type == ElementType::Float ? ElementType::Float16 : type;
  }
};

/// Rules that turn every private operator into the best form that the target has at the model's opset, or else
/// back into primitive operators. `lowering` must outlive them.
Rules lowering_rules(const Lowering& lowering);
/// Rules for targets with channels-last kernels, to run before those above: group norms, and then convolutions with
/// what lies between them.
Rules group_norm_rules(const Lowering& lowering);
Rules channels_last_rules(const Lowering& lowering);
/// Rules for what is left once the norms have taken their sums.
Rules leftover_rules(const Lowering& lowering);
/// Rules that get private operators ready for their forms, and so run to their end first.
Rules preparation_rules(const Lowering& lowering, bool approximates_gelu);

/// The lowest opset at which the target has a fused form of a private operator, for any type if it is Unknown.
std::optional<int64_t> opset_for_fused(const Target& target, std::string_view private_kind, ElementType type);

/// The rules that leave no private operator behind, and so cannot be disabled.
inline constexpr const char* lowering_rule = "lower";

// Each switches off a part of another rule.
inline constexpr const char* packed_qkv_rule = "pack-qkv";
inline constexpr const char* packed_kv_rule = "pack-kv";
inline constexpr const char* skip_norm_bias_rule = "fuse-skip-norm-bias";
inline constexpr const char* scaled_queries_rule = "scale-queries-first";
inline constexpr std::array lowering_choices{skip_norm_bias_rule, packed_qkv_rule, packed_kv_rule, scaled_queries_rule};

}  // namespace onnxsmith
