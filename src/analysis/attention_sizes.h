#pragma once

#include <unordered_set>

#include "ir/graph.h"

namespace onnxsmith {

/// The sizes in the attention blocks of one graph, from the projections and masks to the product with the values.
/// The blocks are told by their outline, so their sizes need not be known to match.
struct AttentionSizes {
  /// Pairs that a node broadcasts together or needs equal.
  std::vector<std::pair<Dim, Dim>> meetings;
  /// The symbols in the shapes of queries, keys and values, and of what they are made from.
  std::unordered_set<Dim> of_data;
  /// The symbols in the shapes of all else.
  Dims of_masks;
  /// The sizes of the blocks' values that have several symbols, in the order of the graph.
  Dims formulas;

  /// Namesakes in a sum on the stream between the blocks, which a fused norm would take over.
  struct Residual {
    Dim added;
    Dim stream;
    /// Callers often give one row of it for the whole batch, as with positions or a timestep.
    bool may_be_shared;
  };
  std::vector<Residual> residuals;
};

/// With `takes_standard`, the standard Attention operators count as blocks too.
AttentionSizes attention_sizes(const Graph& graph, bool takes_standard);

}  // namespace onnxsmith
