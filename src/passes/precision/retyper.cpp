#include "passes/precision/retyper.h"

#include <utility>

#include "base/text.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

Tensor tensor_as(const Tensor& tensor, ElementType type, const std::string& name) {
  return type == ElementType::Float16 ? narrowed_or_refused(tensor, name) : converted(tensor, type);
}

void redeclare(std::optional<Declaration>& declaration, ElementType type) {
  if (declaration && declaration->type) declaration->type->element = type;
}

/// Some operators are told the type of their result.
Attributes retargeted(const Node& node, ElementType from, ElementType to) {
  Attributes attributes = node.attributes;
  if (node.is("ConstantOfShape") && attributes.empty())
    attributes.push_back(Attribute::of_tensor("value", Tensor::filled(from, {1}, 0)));
  for (Attribute& each : attributes) {
    const bool names_type = each.name == "to" || each.name.ends_with("dtype") || each.name == "output_datatype";
    if (names_type && each.ints == Ints{static_cast<int64_t>(from)}) each.ints = {static_cast<int64_t>(to)};
    for (NamedTensor& held : each.tensors) {
      if (held.tensor.type() == from) held.tensor = converted(held.tensor, to);
    }
  }
  return attributes;
}

}  // namespace

Value* Retyper::as(Value* value, ElementType type) {
  if (value->type() == type) return value;
  if (edges_ == Edges::Direct && has_moved(value) && value->producer()->input(0)->type() == type)
    return value->producer()->input(0);
  if (!value->constant()) return emit_cast(rewriter_, value, type);
  Value*& known = constants_[value];
  if (known == nullptr || known->type() != type || !known->constant()) {
    known = value->graph().add_constant(tensor_as(*value->constant(), type, value->name), value->name);
    known->initializer->extras = value->initializer->extras;
  }
  return known;
}

Value* Retyper::emit_cast_back(Value* moved, ElementType old_type) {
  Value* cast = emit_cast(rewriter_, moved, old_type);
  cast->producer()->name = cast->name = text("{}/as_{}", moved->name, name_of(old_type));
  casts_back_.insert(cast);
  return cast;
}

Node* Retyper::retype(Node& node, ElementType from, ElementType to) {
  const auto slots = float_slots(node, rewriter_.model().opsets, from, to);
  if (!slots) return nullptr;
  Values inputs = node.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (slots->inputs[i]) inputs[i] = as(inputs[i], to);
  }
  Node& moved = rewriter_.emit_node(node.kind(), inputs, retargeted(node, from, to), 0);
  moved.name = node.name;
  moved.extras = node.extras;
  moved.draw = node.draw;
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    Value* output = moved.add_output(node.output(i) != nullptr);
    if (output == nullptr) continue;
    output->name = node.output(i)->name;
    output->declaration = node.output(i)->declaration;
    output->facts = node.output(i)->facts;
    if (slots->outputs[i]) redeclare(output->declaration, output->facts.type = to);
  }
  rewriter_.inference().update(moved);
  Values outputs = moved.outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i] || node.output(i)->uses().empty()) continue;
    if (outputs[i]->type() != (slots->outputs[i] ? to : node.output(i)->type())) return nullptr;
    if (slots->outputs[i]) outputs[i] = emit_cast_back(outputs[i], from);
  }
  rewriter_.replace(node, outputs);
  return &moved;
}

void Retyper::cast_back(Value& value, ElementType to) {
  const std::vector<Use> uses(value.uses().begin(), value.uses().end());
  const ElementType old_type = std::exchange(value.facts.type, to);
  redeclare(value.declaration, to);
  Value* cast = emit_cast_back(&value, old_type);
  for (const Use use : uses) rewriter_.set_input(*use.node, use.index, cast);
}

bool Retyper::retype_input(Value& input, ElementType to) {
  if (input.initializer) input.initializer->tensor = tensor_as(input.initializer->tensor, to, input.name);
  rewriter_.move_to(*input.graph().sink().next());
  cast_back(input, to);
  return true;
}

bool Retyper::retype_output(Graph& graph, size_t index, ElementType to) {
  rewriter_.move_to(graph.sink());
  if (auto& type = graph.ports[index].declaration.type) type->element = to;
  return rewriter_.set_input(graph.sink(), index, as(graph.outputs()[index], to));
}

bool Retyper::retype_branches(Node& node, size_t index, ElementType to) {
  for (Graph* branch : node.subgraphs()) retype_output(*branch, index, to);
  rewriter_.move_to(*node.next());
  cast_back(*node.output(index), to);
  return true;
}

}  // namespace onnxsmith
