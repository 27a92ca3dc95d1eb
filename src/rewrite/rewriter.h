#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "analysis/inference.h"
#include "ir/copy.h"
#include "rewrite/edit_log.h"

namespace onnxsmith {

/// False when the types or the static shapes are known to differ.
bool can_stand_for(const Facts& a, const Facts& b);

/// The one way in which passes change a graph. It infers what is added, removes what becomes dead, checks that
/// replacements keep their types, and logs each edit.
class Rewriter {
 public:
  Rewriter(Model& model, Inference& inference) : model_(model), inference_(inference) {}
  /// Goes on from `other` in an exact copy of its model.
  Rewriter(const Rewriter& other, Model& copy, Inference& inference, const Places& places);

  Model& model() const { return model_; }
  int64_t opset() const { return model_.opset(); }
  Inference& inference() const { return inference_; }
  const SizeRelations& relations() const { return inference_.relations(); }
  const EditLog& log() const { return log_; }
  /// Records something that must hold of the inputs for an edit to be right, in the user's terms.
  void assume(std::string assumption) { assumptions_.insert(std::move(assumption)); }
  const std::set<std::string>& assumptions() const { return assumptions_; }
  bool is_enabled(std::string_view rule) const {
    return !disabled_.contains(rule) && (log_.size() < limit_.edits || !limit_.rules.contains(rule));
  }
  void limit(EditLimit limit) { limit_ = std::move(limit); }
  void disable(std::string rule) { disabled_.insert(std::move(rule)); }

  /// Runs `change` as one edit, with new nodes going before `position`. It returns whether it changed anything.
  /// Returns the nodes that it added, or nothing when it declined.
  template <class Change>
  std::optional<std::vector<Node*>> edit(std::string_view rule, Exactness exactness, Node& position, Change change) {
    position_ = &position;
    return finish_edit(change(), rule, exactness, position);
  }

  /// The nodes that the edit under way has emitted.
  const std::vector<Node*>& added() const { return added_; }
  /// New nodes go before `node` from now on.
  void move_to(Node& node) { position_ = &node; }
  Node& position() const { return *position_; }
  /// Takes a node into the edit that the caller has put before the position, with its subgraphs.
  void adopt(Node& node);
  Node& emit_node(std::string kind, Values inputs, Attributes attributes = {}, size_t output_count = 1);
  Value* emit(std::string kind, Values inputs, Attributes attributes = {}) {
    return emit_node(std::move(kind), std::move(inputs), std::move(attributes)).output();
  }
  /// Small equal constants are shared.
  Value* constant(const Tensor& tensor);
  Value* ints(const Ints& values) { return constant(Tensor::vector(values)); }
  Value* scalar(ElementType type, double value) { return constant(Tensor::filled(type, {}, value)); }
  /// Copies a graph's nodes in, and returns what stands for its outputs.
  Values splice(const Graph& source, GraphCopier& copier);

  // These return true, so that a rule can end with them.
  bool replace(Value* old, Value* replacement);
  /// One replacement for each output; null for an output that nothing reads.
  bool replace(Node& node, const Values& replacements);
  bool set_input(Node& node, size_t index, Value* value);
  bool remove_if_dead(Node& node);

  /// Lets `constant` return an initializer that the model came with. Returns the first one equal to it.
  Value* share(Value* small_constant);
  static constexpr uint64_t largest_shared = 256;

 private:
  std::optional<std::vector<Node*>> finish_edit(bool changed, std::string_view rule, Exactness exactness,
                                                const Node& root);
  Value* find_shared(const Graph& graph, const Tensor& tensor, uint64_t hash) const;
  void infer_new(Node& node);

  Model& model_;
  Inference& inference_;
  std::set<std::string, std::less<>> disabled_;
  EditLimit limit_;
  EditLog log_;
  std::set<std::string> assumptions_;
  std::unordered_multimap<uint64_t, Value*> shared_constants_;
  // The edit under way.
  Node* position_ = nullptr;
  std::vector<Node*> added_;
  std::vector<Node*> rewired_;
  std::vector<Node*> maybe_dead_;
};

}  // namespace onnxsmith
