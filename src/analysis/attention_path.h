#pragma once

#include <expected>
#include <string>

#include "ir/graph.h"

namespace onnxsmith {

/// A result, or why there is none, in the user's terms.
template <class T>
using OrReason = std::expected<T, std::string>;

/// One operator between the two products of an attention block.
struct ScoreStep {
  enum class Kind : uint8_t {
    Layout,
    Cast,
    Scale,      // by `number`
    ScaleBy,    // by `operand`, a single number known only at run time
    ScaleRows,  // by `operand`, a tensor
    Add,        // `number` times `operand`
    Fill,       // with `number` where `operand` equals `fills_where`
    Floor,      // at `number`
    Tanh,
    Softmax,
    DropSink,  // drops the weight of `operand`, one more score that was joined to each row for the Softmax
    ZeroNaNs,
    ZeroWhere,  // `operand` equals `fills_where`
  };

  Kind kind;
  Node* node;
  Value* operand = nullptr;
  double number = 1;
  bool fills_where = true;

  bool has_tensor() const { return operand != nullptr && kind != Kind::ScaleBy && kind != Kind::DropSink; }
};

/// Everything from the product of queries and keys to the product with the values, whose intermediate results
/// nothing else reads.
struct AttentionPath {
  Node* scores;
  std::vector<ScoreStep> steps;
  Node* context;
  /// The operand of `context` that the steps lead to.
  size_t weights_operand;
};

OrReason<AttentionPath> find_attention_path(Node& softmax);

/// Whether a Softmax stands between two products of activations, whatever else happens around it.
bool looks_like_attention(const Node& softmax);

}  // namespace onnxsmith
