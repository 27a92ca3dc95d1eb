#pragma once

#include <functional>
#include <unordered_map>

#include "ir/model.h"

namespace onnxsmith {

/// Copies the nodes and initializers of one graph into another.
struct GraphCopier {
  /// Source values and what stands for them. Seed it with the source's inputs; other values stand for themselves.
  std::unordered_map<const Value*, Value*> values;
  /// The attribute that a function's attribute reference stands for, or null to omit it. Unset keeps references.
  std::function<const Attribute*(const std::string& reference)> bind;
  /// Put in front of the names of nodes and values.
  std::string prefix;
  /// The copies made at the top level, in order.
  std::vector<Node*> nodes;

  /// Returns what stands for the source's outputs.
  Values copy_before(const Graph& source, Node& position);
  Node& copy_node(const Node& source, Node& position);
  Value* translate(Value* source) const;

 private:
  void copy_initializers(const Graph& source, Graph& destination);
  std::shared_ptr<Graph> copy_subgraph(const Graph& source, Node& owner);
};

/// A model with an empty graph, and with the opsets and the metadata of `source`.
Model empty_like(const Model& source);

/// A copy to analyse or to change apart from its source. The weights are shared.
Model copy_model(const Model& source);

/// Where the graphs, nodes and values of a model are in a copy of it.
class Places {
 public:
  void add(const void* original, void* copy) { copies_[original] = copy; }
  /// Null for what has left the model.
  template <class Part>
  Part* of(const Part* original) const {
    const auto found = copies_.find(original);
    return found == copies_.end() ? nullptr : static_cast<Part*>(found->second);
  }
  template <class Map>
  Map rekeyed(const Map& original) const {
    Map copy;
    for (const auto& [part, entry] : original) {
      if (of(part)) copy.emplace(of(part), entry);
    }
    return copy;
  }

 private:
  std::unordered_map<const void*, void*> copies_;
};

struct ModelCopy {
  Model model;
  Places places;
};
/// With all that has been inferred, so that work can go on from there.
ModelCopy exact_copy(const Model& source);
/// Gives `destination` the functions of `source` that its graph calls.
void copy_called_functions(const Model& source, Model& destination);

}  // namespace onnxsmith
