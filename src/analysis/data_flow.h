#pragma once

#include <functional>
#include <unordered_set>

#include "ir/model.h"

namespace onnxsmith {

using NodeSet = std::unordered_set<const Node*>;
using ValueSet = std::unordered_set<const Value*>;

/// The nodes that computing `values` takes. The search does not go past a value for which `stops` holds.
NodeSet ancestors_of(const Values& values, const std::function<bool(const Value*)>& stops = {});

/// Tells the values that depend on the numbers in a model's inputs from those that follow from constants and sizes
/// alone, and so can be computed again anywhere.
class DataFlow {
 public:
  explicit DataFlow(const Model& model);

  bool is_data(const Value* value) const { return data_.contains(value); }
  /// The data whose numbers a node reads, not just their sizes.
  Values data_read_by(const Node& node) const;

 private:
  void trace(const Graph& graph, const Opsets& opsets);

  ValueSet data_;
};

}  // namespace onnxsmith
