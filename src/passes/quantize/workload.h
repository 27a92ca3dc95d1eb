#pragma once

#include <unordered_set>

#include "ir/model.h"

namespace onnxsmith {

inline bool is_matrix_product(const Node& node) { return node.is_any({"MatMul", "Gemm"}); }
inline bool is_recurrent(const Node& node) { return node.is_any({"LSTM", "GRU", "RNN"}); }

/// How much each node of an inferred model computes, with typical sizes for the open ones and one sample in the batch.
class Workload {
 public:
  static constexpr double few_rows = 4;

  explicit Workload(const Model& model);

  /// Of the model's multiplications.
  double share_of(const Node& node) const;
  /// The times that a product or a convolution applies its weights in one run.
  double rows_of(const Node& node) const;
  /// Whether a product gets one token at a time, or a few, so that reading its weights is all that takes time.
  bool is_stepwise(const Node& product) const;

 private:
  double size_of(std::span<const Dim> dims) const;
  double multiplications(const Node& node) const;

  const Model& model_;
  std::unordered_set<Dim> batch_sizes_;
  /// Of an open size that is not the batch.
  int64_t typical_ = 256;
  double total_ = 0;
  bool has_cache_;
  bool has_few_rows_ = true;
};

/// Whether a node's result reaches an output of the model without meeting other weights.
bool is_last_layer(const Node& node);

}  // namespace onnxsmith
