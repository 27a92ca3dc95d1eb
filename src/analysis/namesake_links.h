#pragma once

#include "algebra/size_names.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// Finds the namesakes that a graph brings together, as when it adds a mask to scores. Such sizes are equal in
/// ordinary use, but that is no proof: one of them may be 1.
class NamesakeLinks {
 public:
  /// Takes sizes that must be equal or broadcast together. Returns the links that they make, with each other or with
  /// sizes that met one of them before.
  std::vector<std::pair<Dim, Dim>> meet(const Dims& sizes);

 private:
  std::unordered_map<Dim, Dims> met_;
};

/// Takes each linked size to the oldest one that it is linked with, directly or through others.
SizeMap linked_namesakes(std::span<const Constraint> constraints);

}  // namespace onnxsmith
