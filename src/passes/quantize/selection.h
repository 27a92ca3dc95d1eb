#pragma once

#include <set>

#include "ir/model.h"

namespace onnxsmith {

/// The matrix that a value is, or is cast or transposed from, through floats only.
struct StoredMatrix {
  const Value* value;
  Tensor stored;
  bool is_transposed = false;
};
std::optional<StoredMatrix> matrix_behind(const Value* value);
/// The same for a tensor of any rank from `least_rank` on. Only a matrix may be transposed.
std::optional<StoredMatrix> weights_behind(const Value* value, int64_t least_rank = 2);

/// Bits of their own for some layers.
struct LayerBits {
  std::vector<std::string> patterns;
  int bits = 0;
  /// The user did not write the patterns, so they need not match.
  bool is_preset = false;
};

/// The user's lists of what to quantize. They name nodes and weights of the original, which rewrites merge and rename,
/// so a weight is also known by the stored tensors that it is made from.
class Selection {
 public:
  /// A pattern is a name, in which * stands for anything. With no `included` ones, everything is included.
  /// Patterns may name nodes without weights if `takes_any_node`.
  Selection(const Model& original, std::vector<std::string> included, std::vector<std::string> excluded,
            bool takes_any_node = false, const std::vector<LayerBits>& bits = {});

  bool selects(const Node& reader, const Tensor& weights) const;
  /// By the last entry that names it.
  std::optional<int> bits_for(const Node& reader, const Tensor& weights) const;
  /// For a node without weights.
  bool excludes(const Node& node) const { return excluded_.names(node); }
  /// Patterns that name no layer.
  const std::vector<std::string>& unmatched() const { return unmatched_; }

 private:
  struct List {
    std::vector<std::string> patterns;
    std::vector<Tensor> weights;
    /// Layers of the original that no pattern names, although they may share a weight with one that does.
    std::set<std::string> others;
    /// Layers that one does name, be it by a weight that is later merged with its equal.
    std::set<std::string> named;

    /// Returns the patterns that name nothing.
    std::vector<std::string> look_up(const Model& original, bool takes_any_node);
    bool names(const Node& node) const;
    bool covers(const Node& reader, const Tensor& tensor) const;
  };

  List included_;
  List excluded_;
  std::vector<std::pair<List, int>> bits_;
  std::vector<std::string> unmatched_;
};

}  // namespace onnxsmith
