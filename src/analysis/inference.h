#pragma once

#include <map>

#include "ir/model.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// Fills in the Facts of a model's values. Equal size names on the main graph's inputs are a contract;
/// what the file states about other values is a hint, used only for operators that we cannot see into.
class Inference {
 public:
  /// Infers the whole model once.
  explicit Inference(Model& model);

  /// Infers one node from its inputs, and from its subgraphs' outputs.
  void update(Node& node);
  /// Gives a subgraph's inputs their facts, and scopes what is learned until `leave`.
  void enter(Graph& subgraph);
  void leave() { relations_.leave_subgraph(); }
  /// Applies newly learned equalities to all facts. Returns whether any changed.
  bool spread_equalities();

  /// Records an equality that a rewrite relies on or has shown.
  void require_equal(Dim a, Dim b) { relations_.require(Constraint::Kind::Equal, a, b); }

  const SizeRelations& relations() const { return relations_; }
  /// Why no run can succeed, if that has been proven.
  const std::string& contradiction() const { return contradiction_; }

 private:
  void infer_graph(Graph& graph);
  bool spread_in(Graph& graph);
  Facts input_facts(const Value& input);
  void settle(const Node& node, Value& output, Facts facts);

  Model& model_;
  SizeRelations relations_;
  std::map<std::string, Dim> named_sizes_;
  size_t definitions_spread_ = 0;
  std::string contradiction_;
};

/// Rewrites what the model states about its outputs and inner values where the facts are more exact.
void declare_facts(Model& model);

}  // namespace onnxsmith
