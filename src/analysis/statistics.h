#pragma once

#include <map>
#include <string>

#include "ir/model.h"

namespace onnxsmith {

/// Counts over a whole model, subgraphs and functions included. Taking them reads no weights.
struct Statistics {
  /// Constant nodes count as weights, not as nodes.
  int64_t nodes = 0;
  std::map<std::string, int64_t> operators;
  int64_t parameters = 0;
  uint64_t weight_bytes = 0;
  std::map<std::string, uint64_t> weight_bytes_by_type;
  int64_t opset = 0;
};

Statistics take_statistics(const Model& model);

/// The multiplications and additions of matrix products and convolutions in one run of an inferred model.
/// An If counts its costlier branch, and a loop one trip.
struct Flops {
  /// In terms of the input sizes.
  Dim total;
  /// Nodes left out because their sizes are not known.
  int64_t uncounted_nodes = 0;
};

Flops count_flops(const Graph& graph);
Flops count_flops(const Node& node);

}  // namespace onnxsmith
