#pragma once

#include <map>

#include "ir/copy.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// Fills in the Facts of a model's values. Each open axis of an input has its own symbol, and those of one name
/// become one where a node demands it. What the file states about other values is a hint, used only for operators that
/// we cannot see into.
class Inference {
 public:
  /// Infers the whole model once.
  explicit Inference(Model& model);
  /// Goes on from `other` in an exact copy of its model.
  Inference(const Inference& other, Model& copy, const Places& places)
      : model_(copy),
        relations_(other.relations_),
        own_sizes_(places.rekeyed(other.own_sizes_)),
        definitions_spread_(other.definitions_spread_),
        contradiction_(other.contradiction_) {}

  /// Infers one node from its inputs, and from its subgraphs' outputs.
  void update(Node& node);
  /// Gives a subgraph's inputs their facts, and scopes what is learned until `leave`.
  void enter(Graph& subgraph);
  void leave();
  /// Applies newly learned equalities to all facts. Returns whether any changed.
  bool spread_equalities();

  /// Records an equality that a rewrite relies on or has shown.
  void require_equal(Dim a, Dim b) { relations_.require(Constraint::Kind::Equal, a, b); }

  /// An input's sizes before any were found equal to others. None if its rank is not known.
  Dims own_sizes(const Value& input) const;
  const SizeRelations& relations() const { return relations_; }
  /// Why no run can succeed, if that has been proven.
  const std::string& contradiction() const { return contradiction_; }

 private:
  void infer_graph(Graph& graph);
  bool spread_in(Graph& graph);
  void name_input_sizes();
  void refresh_inputs();
  void settle(const Node& node, Value& output, Facts facts);

  Model& model_;
  SizeRelations relations_;
  std::map<const Value*, Dims> own_sizes_;
  size_t definitions_spread_ = 0;
  std::string contradiction_;
};

/// Rewrites what the model states about its outputs and inner values where the facts are more exact. ONNX Runtime
/// believes names, so inner values get unlike ones for namesakes that may differ.
void declare_facts(Model& model);

}  // namespace onnxsmith
