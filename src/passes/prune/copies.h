#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Nodes that do the work of others on fewer positions, and take over their names.
class Copies {
 public:
  /// Their values hold less than the original's, and get this after the name.
  explicit Copies(std::string suffix) : suffix_(std::move(suffix)) {}

  Values emit(Rewriter& rewriter, const Node& original, Values inputs, Attributes attributes) {
    const size_t results = original.is("Split") ? original.outputs().size() : 1;
    Node& copy = rewriter.emit_node(original.kind(), std::move(inputs), std::move(attributes), results);
    pairs_.emplace_back(&original, &copy);
    copy.name = original.name;
    copy.extras = original.extras;
    for (size_t i = 0; i < results; ++i) {
      if (original.output(i) && !original.output(i)->name.empty())
        copy.output(i)->name = original.output(i)->name + suffix_;
    }
    return copy.outputs();
  }

  /// For after the edit, which gives every new node the lineage of all the old ones.
  void restore_lineage() const {
    for (const auto& [original, copy] : pairs_) copy->lineage = original->lineage;
  }

 private:
  std::string suffix_;
  std::vector<std::pair<const Node*, Node*>> pairs_;
};

}  // namespace onnxsmith
