#pragma once

#include <unordered_map>

#include "analysis/data_flow.h"

namespace onnxsmith {

/// A tensor of the whole model, or just its shape, as it passes from one piece to another.
struct Crossing {
  Value* value = nullptr;
  bool is_shape = false;

  bool operator==(const Crossing&) const = default;
};

/// A part of a model as a model of its own. Tensors keep their names, and weights are not copied until it is written.
struct Piece {
  Model model;
  /// What each input and each output of its graph stands for.
  std::vector<Crossing> inputs;
  std::vector<Crossing> outputs;
};

// The model must be inferred, with its names assigned. What follows from constants and sizes is computed again in each
// piece that needs it, and a tensor of which a piece needs only sizes is replaced by its shape.

/// What lies between `inputs` and `outputs`. Whatever else comes from before the inputs becomes an input too. If the
/// tensors are inside a subgraph, the piece is cut from that.
Piece extract_piece(const Model& whole, const Values& inputs, const Values& outputs);

/// One piece more than there are cuts, in the order in which they run. A cut is one or more tensors of the main graph.
std::vector<Piece> split_into_pieces(const Model& whole, std::vector<Values> cuts, std::string_view flag);

/// Refuses a tensor that cannot be cut at. Here and above, `flag` is where the user has named it.
void check_cut(const Value& value, std::string_view flag);

/// The piece of each node of the main graph. None reads from a later piece.
using Owners = std::unordered_map<const Node*, size_t>;

/// Something must depend on each piece. `cuts` are outputs of their pieces in any case.
std::vector<Piece> split_by_owners(const Model& whole, const Owners& owners, size_t count, const Values& cuts = {});

}  // namespace onnxsmith
