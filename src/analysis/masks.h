#pragma once

#include <algorithm>

#include "ir/model.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// What the user states about the model's padding masks, in which 1 means keep.
enum class Padding : uint8_t {
  Any,
  /// Ones, then zeros; as long as the cache and the new positions together.
  Right,
  /// Ones only, and as long.
  None,
};

struct PaddingPromise {
  Padding padding = Padding::Any;
  /// The inputs that it is about.
  std::vector<std::string> masks;

  Padding of(const std::string& input) const { return std::ranges::contains(masks, input) ? padding : Padding::Any; }
};

/// What has been proven about an additive attention bias [B, N, S, T]. Query i is at key position i + T - S.
struct MaskForm {
  /// It is zero everywhere.
  bool is_empty = false;
  /// No query sees a later key.
  bool hides_future = false;
  /// It hides the future and nothing else.
  bool is_causal = false;
  /// No row's highest entry is below this.
  double lowest_peak = 0;
};

/// A bias this low leaves a key no weight beside any key that is not masked.
inline constexpr double masking_bias = -1e4;
/// No score of ordinary size overcomes a bias this low, so a rewrite may treat the key as absent.
inline constexpr double unreachable_bias = -6e4;
/// One this low leaves nothing of any activation that it is added to.
inline constexpr double absorbing_bias = -1e8;

MaskForm read_mask(const Value* bias, Dim queries, Dim keys, const PaddingPromise& promise, const Model& model,
                   const SizeRelations& relations);

}  // namespace onnxsmith
