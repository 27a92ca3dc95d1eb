#pragma once

#include "algebra/size_sets.h"
#include "algebra/view.h"
#include "ir/model.h"
#include "target/chip.h"

namespace onnxsmith {

/// Why a node would not run on the NPU.
struct Misfit {
  enum class Effect : uint8_t { FallsToCpu, Overflows, Fails };

  const Node* node = nullptr;
  Effect effect = Effect::FallsToCpu;
  std::string reason;
};

/// A chip's table, applied to a model that is to run with these sizes.
struct NpuLimits {
  const Chip& chip;
  SizeSets sets;

  /// The most that a size can be; INT64_MAX when that is not known.
  int64_t largest(Dim dim) const { return largest_size(dim, sets).value_or(INT64_MAX); }

  /// For an inferred node that reads data.
  std::optional<Misfit> misfit_of(const Node& node) const;
  /// For the main graph. The compiler works out all that follows from constants and sizes.
  std::vector<Misfit> misfits_of(const Model& model) const;

  /// The limit that a Transpose of rank 4 or less breaks; empty when it breaks none.
  std::string broken_by(const Spelling& transpose, bool is_between_reshapes = false) const;
};

/// A Gather from a constant table.
bool is_lookup(const Node& node);

}  // namespace onnxsmith
