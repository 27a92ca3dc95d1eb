#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace onnxsmith {

/// The version imported for each domain, in the file's order. The standard domain is "".
class Opsets {
 public:
  struct Entry {
    std::string domain;
    int64_t version;
  };

  /// 0 when the domain is not imported.
  int64_t version(std::string_view domain = "") const;
  void set(std::string_view domain, int64_t version);
  void remove(std::string_view domain);
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

struct Function {
  std::string kind;
  std::string overload;
  Opsets opsets;
  Attributes defaults;
  std::unique_ptr<Graph> body = std::make_unique<Graph>();
  Extras extras;

  /// The call's attribute of this name, or else the default, or else null.
  const Attribute* attribute_for(const Node& call, const std::string& name) const;
};

struct Model {
  int64_t ir_version = 0;
  Opsets opsets;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::vector<Function> functions;
  /// Training graphs travel in `extras` and refer to the main graph's values by name.
  bool has_training_info = false;
  Extras extras;

  int64_t opset() const { return opsets.version(); }
  const Function* function_called_by(const Node& node) const;
};

/// Visits the main graph, the functions' bodies, and all graphs inside them.
template <class Visit>
void for_each_graph(const Model& model, const Visit& visit) {
  for_each_graph(*model.graph, visit);
  for (const Function& function : model.functions) for_each_graph(*function.body, visit);
}

template <class Visit>
void for_each_node(const Model& model, const Visit& visit) {
  for_each_graph(model, [&](Graph& graph) {
    for (Node& node : graph) visit(node);
  });
}

/// Before IR 4 every initializer had to be listed as an input, and none could be overridden. Makes those constants.
void modernize_initializers(Model& model);

/// The functions that a graph calls, directly or through others, in the model's order.
std::vector<const Function*> functions_called(const Model& model, Graph& graph);

/// Visits initializers and attributes' tensors, sparse ones as their values and indices.
void for_each_tensor(const Model& model, const std::function<void(const Tensor&)>& visit);

}  // namespace onnxsmith
