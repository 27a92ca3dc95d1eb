#include "ir/names.h"

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"

namespace onnxsmith {
namespace {

class Scope {
 public:
  explicit Scope(const Scope* outer = nullptr) : outer_(outer) {}

  /// Takes the name if it is free.
  bool claim(const std::string& name) {
    for (const Scope* scope = outer_; scope; scope = scope->outer_) {
      if (scope->taken_.contains(name)) return false;
    }
    return !name.empty() && taken_.insert(name).second;
  }

  std::string invent(const std::string& stem) {
    while (true) {
      if (std::string name = text("{}_{}", stem, ++counters_[stem]); claim(name)) return name;
    }
  }

 private:
  const Scope* outer_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> counters_;
};

/// Returns the values whose names the outside relies on.
Values bind_outputs(Graph& graph, bool is_main) {
  constexpr uint64_t largest_copy = 1024;
  Values bound = graph.inputs();
  std::unordered_set<const Value*> named(bound.begin(), bound.end());
  const auto has_its_name = [&](size_t i) {
    const Value* value = graph.outputs()[i];
    const bool in_place = is_main || graph.owner() == nullptr || value->producer() || value->is_input();
    return value->name == graph.ports[i].name && &value->graph() == &graph && in_place;
  };
  for (size_t i = 0; i < graph.ports.size(); ++i) {
    if (has_its_name(i) && named.insert(graph.outputs()[i]).second) bound.push_back(graph.outputs()[i]);
  }
  for (size_t i = 0; i < graph.ports.size(); ++i) {
    if (has_its_name(i)) continue;
    Value* value = graph.outputs()[i];
    const Tensor* constant = is_main ? value->constant() : nullptr;
    const bool can_rename = &value->graph() == &graph && !named.contains(value) && (value->producer() || constant);
    if (!can_rename && constant && constant->byte_size() <= largest_copy) {
      value = graph.add_constant(*constant);
    } else if (!can_rename) {
      value = graph.append("Identity", {value}).output();
      value->facts = graph.outputs()[i]->facts;
    }
    value->name = graph.ports[i].name;
    graph.sink().set_input(i, value);
    named.insert(value);
    bound.push_back(value);
  }
  return bound;
}

void name_graph(Graph& graph, const Scope* outer, bool is_main) {
  Values values = bind_outputs(graph, is_main);
  values.append_range(graph.initializers());
  for (const Node& node : graph) values.append_range(node.outputs());

  Scope scope(outer);
  std::unordered_set<const Value*> seen(values.size());
  std::erase_if(values, [&](Value* value) { return !value || !seen.insert(value).second || scope.claim(value->name); });
  for (Value* value : values) {
    const std::string_view origin = value->producer() ? op_type_of(value->producer()->kind()) : "const";
    value->name = scope.invent(value->name.empty() ? std::string(origin) : value->name);
  }
  for (size_t i = 0; i < graph.ports.size(); ++i) graph.ports[i].name = graph.outputs()[i]->name;

  Scope node_names;
  std::vector<Node*> clashing;
  for (Node& node : graph) {
    if (!node.name.empty() && !node_names.claim(node.name)) clashing.push_back(&node);
    for (Graph* inner : node.subgraphs()) name_graph(*inner, &scope, false);
  }
  for (Node* node : clashing) node->name = node_names.invent(node->name);
}

}  // namespace

void assign_names(Model& model) {
  name_graph(*model.graph, nullptr, true);
  for (const Function& function : model.functions) name_graph(*function.body, nullptr, false);
}

}  // namespace onnxsmith
