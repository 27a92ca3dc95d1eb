#include "ir/sparse_weights.h"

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

void restore_sparse_weights(Model& model) {
  for_each_graph(model, [](const Graph& graph) {
    for (Value* value : graph.initializers()) {
      const auto form = value->initializer ? sparse_form(value->initializer->tensor) : std::nullopt;
      if (!form) continue;
      value->sparse_initializer =
          std::make_unique<SparseTensor>(NamedTensor{form->first, value->name, value->initializer->extras},
                                         NamedTensor{form->second}, value->initializer->tensor.dims());
      value->initializer.reset();
    }
  });
}

}  // namespace onnxsmith
