#pragma once

#include "rewrite/builder.h"
#include "rewrite/driver.h"

namespace onnxsmith {

inline constexpr const char* experts_kind = "com.microsoft::MoE";
inline constexpr const char* quantized_experts_kind = "com.microsoft::QMoE";

/// A mixture of experts. Each widens its rows to pairs of a gate and a value, and narrows their products again.
struct Mixture {
  int64_t count = 0;
  int64_t chosen = 0;
  /// Gates are cut off above at this, and values on both sides; 0 for neither.
  float limit = 0;
  /// Added to the values.
  float shift = 0;
  std::function<Value*(Value* gates)> activation;
  std::function<Value*(Value* rows, int64_t expert, bool widens)> product;
  /// [count, outputs], or null.
  Value* widening_biases = nullptr;
  Value* narrowing_biases = nullptr;
};

/// In standard operators, for `tokens` [tokens, width] and the router's `scores` [tokens, count]. The weights of
/// the chosen experts add up to 1. The result is [tokens, 1, width]. It needs opset 13.
Value* emit_mixture(Rewriter& rewriter, const Mixture& mixture, Value* tokens, Value* scores);

/// Whether it is a MoE or a QMoE of the kind that `pack_experts` makes.
bool is_packed_mixture(const Node& node);
/// Spells those out again, so that any release runs them, an expert at a time.
void unpack_mixtures(Rewriter& rewriter);
/// What that calls an expert's part of a constant.
std::string expert_part_name(const std::string& stack, int64_t expert);

}  // namespace onnxsmith
