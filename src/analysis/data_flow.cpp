#include "analysis/data_flow.h"

#include "analysis/views.h"
#include "ops/schema.h"

namespace onnxsmith {

NodeSet ancestors_of(const Values& values, const std::function<bool(const Value*)>& stops) {
  NodeSet found;
  for (Values pending = values; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!(stops && stops(value)) && value->producer() && found.insert(value->producer()).second)
      pending.append_range(dependencies(*value->producer()));
  }
  return found;
}

DataFlow::DataFlow(const Model& model) { trace(*model.graph, model.opsets); }

void DataFlow::trace(const Graph& graph, const Opsets& opsets) {
  data_.insert(graph.inputs().begin(), graph.inputs().end());
  for (const Node& node : graph) {
    for (const Graph* inner : node.subgraphs()) trace(*inner, opsets);
    bool is_repeatable = is_pure(node, opsets) || node.is("If");
    for (Graph* branch : node.subgraphs())
      for_each_node(*branch, [&](const Node& inner) { is_repeatable &= is_pure(inner, opsets) || inner.is("If"); });
    if (!is_repeatable || !data_read_by(node).empty()) data_.insert(node.outputs().begin(), node.outputs().end());
  }
  data_.erase(nullptr);
}

Values DataFlow::data_read_by(const Node& node) const {
  Values read = only_measures(node) ? Values{} : dependencies(node);
  std::erase_if(read, [&](const Value* value) { return !is_data(value); });
  return read;
}

}  // namespace onnxsmith
