#pragma once

#include "ir/model.h"

namespace onnxsmith {

/// A tensor at which a model splits with little else crossing.
struct NarrowPlace {
  const Value* tensor;
  /// The other computed tensors that cross there. The model's inputs and mere sizes do not count.
  Values others;
  /// The shares of the nodes and of the weights' bytes that come before it.
  double nodes_before = 0;
  double weights_before = 0;
};

/// The places in an inferred main graph where fewer tensors cross than anywhere nearby, from front to back.
std::vector<NarrowPlace> narrow_places(const Model& model);

}  // namespace onnxsmith
