#include "measure/segment.h"

#include "base/text.h"
#include "io/onnx_encoder.h"
#include "ir/copy.h"
#include "ir/names.h"

namespace onnxsmith {
namespace {

/// One run's sizes would make the runtime refuse a branch that cannot run with them, and never does.
DeclaredType type_of_input(const Value& source, const Tensor& example) {
  DeclaredType type =
      declare_tensor(example.type(), source.rank() == example.rank() ? source.facts.shape : std::nullopt);
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) (*type.shape)[axis].name.clear();
  return type;
}

}  // namespace

Segment::Segment(Engine& engine, const Model& whole, std::span<const Node* const> nodes, const Values& results,
                 const Lookup& example) {
  // Small constants go into the model, where kernels that need them at load time find them.
  constexpr uint64_t largest_inlined = 1024;
  Model model{std::max<int64_t>(whole.ir_version, 4), whole.opsets};
  Graph& graph = *model.graph;
  GraphCopier copier;
  Values fed;
  for (const Node* node : nodes) {
    for (Value* source : dependencies(*node)) {
      if (copier.values.contains(source)) continue;
      if (source->constant() && source->constant()->byte_size() <= largest_inlined) {
        copier.values[source] = graph.add_constant(*source->constant());
      } else {
        (copier.values[source] = graph.add_input(source->name))->declaration = {
            type_of_input(*source, example(*source))};
        fed.push_back(source);
      }
    }
    for (Value* output : copier.copy_node(*node, graph.sink()).outputs()) {
      if (output) output->declaration.reset();
    }
  }
  for (size_t i = 0; i < results.size(); ++i) graph.add_output(copier.values[results[i]], {text("result {}", i)});
  assign_names(model);
  session_.emplace(engine, encode_model(model).flatten(), Session::Threads::All);
  for (const Value* source : fed) {
    const std::string& name = copier.values[source]->name;
    source->constant() ? session_->hold(name, *source->constant()) : void(inputs_.emplace_back(name, source));
  }
}

std::vector<Output> Segment::run(const Lookup& tensor_of) const {
  Feeds feeds;
  for (const auto& [name, source] : inputs_) feeds[name] = tensor_of(*source);
  return session_->run(feeds);
}

}  // namespace onnxsmith
