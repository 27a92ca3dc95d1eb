#include "ir/model.h"

#include <algorithm>
#include <set>

namespace onnxsmith {

int64_t Opsets::version(std::string_view domain) const {
  const auto found = std::ranges::find(entries_, domain, &Entry::domain);
  return found == entries_.end() ? 0 : found->version;
}

void Opsets::set(std::string_view domain, int64_t version) {
  if (domain == "ai.onnx") domain = "";
  const auto found = std::ranges::find(entries_, domain, &Entry::domain);
  if (found == entries_.end()) {
    entries_.push_back({std::string(domain), version});
  } else {
    found->version = version;
  }
}

void Opsets::remove(std::string_view domain) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.domain == domain; });
}

const Attribute* Function::attribute_for(const Node& call, const std::string& name) const {
  const auto fallback = std::ranges::find(defaults, name, &Attribute::name);
  return call.attribute(name) || fallback == defaults.end() ? call.attribute(name) : &*fallback;
}

const Function* Model::function_called_by(const Node& node) const {
  const auto found = std::ranges::find_if(functions, [&](const Function& function) {
    return node.is(function.kind) && node.overload == function.overload;
  });
  return found == functions.end() ? nullptr : &*found;
}

void modernize_initializers(Model& model) {
  constexpr int64_t first_with_overrides = 4;
  if (model.ir_version >= first_with_overrides) return;
  for_each_graph(*model.graph, [](Graph& graph) { graph.freeze_defaults(); });
  model.ir_version = first_with_overrides;
}

std::vector<const Function*> functions_called(const Model& model, Graph& graph) {
  std::set<const Function*> called;
  std::vector<Graph*> pending{&graph};
  while (!pending.empty() && !model.functions.empty()) {
    Graph& next = *pending.back();
    pending.pop_back();
    for_each_node(next, [&](const Node& node) {
      const Function* function = model.function_called_by(node);
      if (function && called.insert(function).second) pending.push_back(function->body.get());
    });
  }
  return {called.begin(), called.end()};
}

void for_each_tensor(const Model& model, const std::function<void(const Tensor&)>& visit) {
  const auto visit_sparse = [&](const SparseTensor& sparse) {
    visit(sparse.values.tensor);
    visit(sparse.indices.tensor);
  };
  for_each_graph(model, [&](Graph& graph) {
    for (const Value* value : graph.initializers()) {
      if (value->initializer) visit(value->initializer->tensor);
      if (value->sparse_initializer) visit_sparse(*value->sparse_initializer);
    }
    for (const Node& node : graph) {
      for (const Attribute& attribute : node.attributes) {
        for (const NamedTensor& each : attribute.tensors) visit(each.tensor);
        std::ranges::for_each(attribute.sparse, visit_sparse);
      }
    }
  });
}

}  // namespace onnxsmith
