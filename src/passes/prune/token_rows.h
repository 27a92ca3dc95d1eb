#pragma once

// Values as one row for each token, and nodes that work row by row, which can then be given fewer rows.

#include "passes/prune/copies.h"
#include "passes/prune/kept_tokens.h"

namespace onnxsmith {

/// How a value whose leading axes count the tokens, and nothing else, holds its rows.
struct Rows {
  /// Of one row.
  Ints shape;
  /// As in [positions, samples, ...].
  bool is_by_position;

  static std::optional<Rows> of(const Value& value, const Tokens& tokens);
};

/// For each input and each result of a node, its rows; none for an input that all rows share, or an unused result.
struct RowWork {
  std::vector<std::optional<Rows>> inputs;
  std::vector<std::optional<Rows>> results;

  /// Of the first one that is used.
  const Rows& result() const;
  /// For a node that works row by row, and whose results are sparse.
  static std::optional<RowWork> of(const Node& node, const TokenDemand& demand);
};

/// Keeps the packed form [kept tokens, ...] of each value, and makes each form once.
class TokenRows {
 public:
  TokenRows(Rewriter& rewriter, const KeptTokens& kept, Dims batch)
      : rewriter_(rewriter), kept_(kept), batch_(std::move(batch)) {}

  /// Does the node's work on the packed rows.
  void rebuild(const Node& node, const RowWork& work, Copies& copies);
  /// The value in its own shape, but made from its packed rows.
  Value* padded(Value* value, const Rows& rows);
  /// Whether a size could not be computed, which makes all results useless.
  bool has_failed() const { return has_failed_; }

 private:
  Value* packed(Value* value, const Rows& rows);
  Value* reshape(Value* x, const Dims& shape);
  Value* swap_tokens(Value* x, const Rows& rows);

  Rewriter& rewriter_;
  const KeptTokens& kept_;
  Dims batch_;
  std::unordered_map<const Value*, Value*> packed_;
  std::unordered_map<const Value*, Value*> padded_;
  bool has_failed_ = false;
};

}  // namespace onnxsmith
