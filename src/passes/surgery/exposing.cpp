#include "passes/surgery/exposing.h"

#include <algorithm>

#include "base/error.h"

namespace onnxsmith {
namespace {

void add_inner_output(Graph& graph, Value* value) {
  const auto shape = value->facts.shape.transform([](Dims dims) {
    std::ranges::generate(dims, Dim::unknown_size);
    return dims;
  });
  graph.add_output(value, {value->name + "_exposed", {declare_tensor(value->type(), shape)}});
}

}  // namespace

Value* expose(Value* value) {
  Graph& graph = value->graph();
  Node* owner = graph.owner();
  if (owner == nullptr) return value;
  if (!is_known(value->type()))
    refuse("'{}' is not known to be a tensor, so it cannot leave its subgraph", value->name);
  if (!owner->is("If") && !owner->is("Loop") && !owner->is("Scan"))
    refuse("'{}' lies inside the {}, which has no way to give it out", value->name, owner->describe());
  Facts facts = {value->type(), value->facts.shape};
  if (owner->is("If")) {
    if (facts.shape) std::ranges::generate(*facts.shape, Dim::unknown_size);
    const Ints nothing(std::max<int64_t>(value->rank(), 1), 0);
    if (value->rank() == 0) facts.shape.reset();
    for (Graph* branch : owner->subgraphs()) {
      if (branch == &graph) continue;
      const Tensor empty = value->type() == ElementType::String ? Tensor::from_strings(nothing, {})
                                                                : Tensor::from_bytes(value->type(), nothing, {});
      add_inner_output(*branch, branch->add_constant(empty, "not_taken"));
    }
  } else if (facts.shape) {
    facts.shape->insert(facts.shape->begin(), Dim::unknown_size());
  }
  for (Attribute& attribute : owner->attributes) {
    if (attribute.name == "scan_output_axes" || attribute.name == "scan_output_directions") attribute.ints.push_back(0);
  }
  while (owner->outputs().size() + (owner->is("Loop") ? 1 : 0) < graph.ports.size()) owner->add_output(false);
  add_inner_output(graph, value);
  Value* outside = owner->add_output();
  outside->name = value->name;
  outside->facts = facts;
  return expose(outside);
}

}  // namespace onnxsmith
