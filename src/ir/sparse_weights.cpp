#include "ir/sparse_weights.h"

#include <algorithm>

#include "tensor/sparse_ops.h"

namespace onnxsmith {

void expand_sparse_weights(Model& model) {
  for_each_graph(model, [](const Graph& graph) {
    for (Value* value : graph.initializers()) {
      if (!value->sparse_initializer || !is_numeric(value->sparse_initializer->values.tensor.type())) continue;
      const auto& [values, indices, dims] = *value->sparse_initializer;
      value->initializer =
          std::make_unique<NamedTensor>(densified(values.tensor, indices.tensor, dims), value->name, values.extras);
      value->sparse_initializer.reset();
      // Runtimes give nodes the dense tensor, whatever is declared.
      if (!value->is_input()) value->declaration.reset();
    }
  });
}

bool has_sparse_initializers(const Model& model) {
  bool found = false;
  for_each_graph(model, [&](const Graph& graph) {
    found = found || std::ranges::any_of(graph.initializers(), [](const Value* each) { return !each->initializer; });
  });
  return found;
}

void restore_sparse_weights(Model& model, bool as_initializers) {
  for_each_graph(model, [&](Graph& graph) {
    for (Value* value : Values(graph.initializers())) {
      // The runtime would hand the caller a sparse output.
      const auto form =
          value->initializer && !value->is_output() ? sparse_form(value->initializer->tensor) : std::nullopt;
      if (!form) continue;
      const SparseTensor sparse{
          {form->first, value->name, value->initializer->extras}, {form->second}, value->initializer->tensor.dims()};
      if (as_initializers) {
        value->sparse_initializer = std::make_unique<SparseTensor>(sparse);
        value->initializer.reset();
      } else if (model.opset() >= 11) {
        Node& constant = graph.insert(*graph.sink().next(), "Constant", {});
        constant.attributes = {{.name = "sparse_value", .type = Attribute::Type::Sparse, .sparse = {sparse}}};
        constant.output()->name = value->name;
        constant.output()->facts = value->facts;
        value->replace_uses_with(constant.output());
      }
    }
    if (!as_initializers && graph.size() > 0 && (*graph.begin()).attribute("sparse_value"))
      graph.drop_unused_constants();
  });
}

}  // namespace onnxsmith
