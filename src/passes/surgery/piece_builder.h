#pragma once

#include "passes/surgery/cutting.h"

namespace onnxsmith {

/// What a piece is to compute, and from what.
struct PiecePlan {
  /// The innermost graph that its nodes come from.
  const Graph* graph = nullptr;
  /// Inputs that it has in any case, in this order.
  Values inputs;
  std::vector<Crossing> outputs;
  /// Whether another piece computes this value, or the caller gives it.
  std::function<bool(const Value*)> is_given;
  /// Whether it may take the model's inputs in order to measure them.
  bool measures_inputs = false;
};

Piece build_piece(const Model& whole, const PiecePlan& plan);

/// The type of a tensor that becomes an input or an output. Refuses one whose element type is not known.
Declaration declaration_at_edge(const Value& value);

}  // namespace onnxsmith
