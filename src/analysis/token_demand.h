#pragma once

// Which values are read only at some of a batch's tokens, and what chooses those tokens at run time.

#include <unordered_map>

#include "analysis/data_flow.h"
#include "analysis/demand.h"

namespace onnxsmith {

/// Where a value has the samples and the positions of a batch.
struct Tokens {
  Step samples;
  Step positions;

  /// With the samples along the first axis.
  static Tokens along(const Dims& shape, int64_t axis) { return {step_along(shape, 0), step_along(shape, axis)}; }
  bool operator==(const Tokens& other) const {
    return positions == other.positions && (samples.extent == 1 || samples == other.samples);
  }
};

/// How the producer of a value reads one of its inputs.
struct TokenOperand {
  /// Set if each token of the result reads just its own.
  std::optional<Tokens> tokens;
  /// All tokens read the same of it, as of a weight.
  bool is_shared = false;
};

/// For a producer that works token by token. Attention does so for its queries.
std::optional<std::vector<TokenOperand>> operands_behind(const Value& result, const Tokens& tokens);

/// A node that reads only the tokens that another tensor, the selector, chooses.
struct TokenReader {
  enum class Kind : uint8_t {
    /// Those that it does not push far below the others, when it is added before an attention's softmax or a maximum.
    Bias,
    /// The same when it is subtracted.
    Penalty,
    /// Those where it is not zero.
    Weights,
    /// Those where it is false.
    Exclusion,
    /// Those that the node, a Gather or a Slice, takes.
    Indices,
  };
  Kind kind;
  const Node* node;
  Value* selector = nullptr;
  /// The selector broadcasts to this rank, and then has the samples first and the positions at `axis`.
  int64_t rank = 0;
  int64_t axis = 0;
  /// It is the bias of an attention whose queries are the same tokens, and read at some of them only.
  bool has_sparse_queries = false;
};

/// What is computed in or after a model's first layer. All else can be computed ahead of it, as masks are.
class LateValues {
 public:
  explicit LateValues(const Model& model);

  bool contains(const Value* value) const { return values_.contains(value); }
  /// Whether the value is ready ahead of the layers, and depends on the numbers in the inputs.
  bool can_select(const Value* value) const { return value->rank() >= 0 && !contains(value) && flow_.is_data(value); }

 private:
  DataFlow flow_;
  ValueSet values_;
};

/// A product with a matrix of weights.
bool is_weighted_product(const Node& node);
/// Whether it packs [samples, positions, features] into [tokens, features], or unpacks them.
bool moves_token_rows(const Node& node);

/// The demand on a batch of [samples, positions] tokens in a graph.
struct TokenDemand {
  /// The values that are read at the tokens of `readers` only.
  std::unordered_map<const Value*, Tokens> sparse;
  std::vector<TokenReader> readers;

  static TokenDemand of(Graph& graph, const LateValues& late, Dim samples, Dim positions);
};

}  // namespace onnxsmith
