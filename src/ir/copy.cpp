#include "ir/copy.h"

#include <ranges>

namespace onnxsmith {

Value* GraphCopier::translate(Value* source) const {
  const auto found = values.find(source);
  return found == values.end() ? source : found->second;
}

void GraphCopier::copy_initializers(const Graph& source, Graph& destination) {
  for (Value* value : source.initializers()) {
    if (value->is_input() && !translate(value)->is_input()) continue;
    Value* copy = values[value] = destination.add_initializer(value->is_input() ? translate(value) : nullptr);
    copy->name = prefix + value->name;
    copy->facts = value->facts;
    if (value->initializer) copy->initializer = std::make_unique<NamedTensor>(*value->initializer);
    if (value->sparse_initializer)
      copy->sparse_initializer = std::make_unique<SparseTensor>(*value->sparse_initializer);
  }
}

std::shared_ptr<Graph> GraphCopier::copy_subgraph(const Graph& source, Node& owner) {
  auto graph = std::make_shared<Graph>(&owner);
  graph->name = source.name;
  graph->extras = source.extras;
  for (const Value* input : source.inputs()) {
    (values[input] = graph->add_input(prefix + input->name))->declaration = input->declaration;
  }
  copy_initializers(source, *graph);
  for (const Node& node : source) copy_node(node, graph->sink());
  for (size_t i = 0; i < source.ports.size(); ++i) {
    graph->add_output(translate(source.outputs()[i]), {prefix + source.ports[i].name, source.ports[i].declaration});
  }
  return graph;
}

Node& GraphCopier::copy_node(const Node& source, Node& position) {
  Values inputs = source.inputs();
  for (Value*& input : inputs) input = translate(input);
  Node& node = position.graph().insert(position, source.kind(), inputs, 0);
  node.name = source.name.empty() ? "" : prefix + source.name;
  node.overload = source.overload;
  node.extras = source.extras;
  node.draw = source.draw;
  node.lineage = source.lineage;
  for (const Value* output : source.outputs()) {
    Value* copy = node.add_output(output != nullptr);
    if (copy == nullptr) continue;
    values[output] = copy;
    copy->name = prefix + output->name;
    copy->declaration = output->declaration;
  }
  for (const Attribute& attribute : source.attributes) {
    const Attribute* bound = attribute.reference.empty() || !bind ? &attribute : bind(attribute.reference);
    if (bound == nullptr) continue;
    Attribute copy = *bound;
    copy.name = attribute.name;
    for (auto& graph : copy.graphs) graph = copy_subgraph(*graph, node);
    node.attributes.push_back(std::move(copy));
  }
  return node;
}

Values GraphCopier::copy_before(const Graph& source, Node& position) {
  copy_initializers(source, position.graph());
  for (const Node& node : source) nodes.push_back(&copy_node(node, position));
  Values outputs = source.outputs();
  for (Value*& output : outputs) output = translate(output);
  return outputs;
}

Model empty_like(const Model& source) {
  Model model{.ir_version = source.ir_version, .opsets = source.opsets, .extras = source.extras};
  model.graph->name = source.graph->name.empty() ? "graph" : source.graph->name;
  return model;
}

Model copy_model(const Model& source) {
  Model model = empty_like(source);
  Graph& graph = *model.graph;
  GraphCopier copier;
  for (const Value* input : source.graph->inputs())
    (copier.values[input] = graph.add_input(input->name))->declaration = input->declaration;
  const Values outputs = copier.copy_before(*source.graph, graph.sink());
  for (size_t i = 0; i < outputs.size(); ++i) graph.add_output(outputs[i], source.graph->ports[i]);
  copy_called_functions(source, model);
  return model;
}

static void pair_up(const Graph& source, Graph& copy, Places& places) {
  const auto pair_values = [&](const Values& originals, const Values& copies) {
    for (const auto& [original, value] : std::views::zip(originals, copies)) {
      if (original == nullptr) continue;
      value->facts = original->facts;
      value->declaration = original->declaration;
      places.add(original, value);
    }
  };
  places.add(&source, &copy);
  copy.name = source.name;
  copy.extras = source.extras;
  pair_values(source.inputs(), copy.inputs());
  pair_values(source.initializers(), copy.initializers());
  auto node = copy.begin();
  for (const Node& original : source) {
    Node& twin = *node++;
    places.add(&original, &twin);
    twin.needs_inference = original.needs_inference;
    pair_values(original.outputs(), twin.outputs());
    for (const auto& [inner, own] : std::views::zip(original.subgraphs(), twin.subgraphs()))
      pair_up(*inner, *own, places);
  }
}

ModelCopy exact_copy(const Model& source) {
  ModelCopy copy{copy_model(source)};
  pair_up(*source.graph, *copy.model.graph, copy.places);
  return copy;
}

void copy_called_functions(const Model& source, Model& destination) {
  for (const Function* function : functions_called(source, *destination.graph)) {
    Function copy{function->kind, function->overload, function->opsets, function->defaults};
    copy.extras = function->extras;
    GraphCopier copier;
    for (const Value* input : function->body->inputs()) copier.values[input] = copy.body->add_input(input->name);
    const Values outputs = copier.copy_before(*function->body, copy.body->sink());
    for (size_t i = 0; i < outputs.size(); ++i) copy.body->add_output(outputs[i], function->body->ports[i]);
    destination.functions.push_back(std::move(copy));
  }
}

}  // namespace onnxsmith
