#include "analysis/narrow_places.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <unordered_map>

#include "analysis/data_flow.h"

namespace onnxsmith {
namespace {

/// The nodes that read data, each with the computed data that it reads.
struct Step {
  const Node* node;
  Values reads;
};

std::vector<Step> steps_of(const Graph& graph, const DataFlow& flow) {
  std::vector<Step> steps;
  for (const Node& node : graph) {
    Values reads = flow.data_read_by(node);
    if (reads.empty()) continue;
    std::erase_if(reads, [](const Value* value) { return !value->producer(); });
    steps.push_back({&node, std::move(reads)});
  }
  return steps;
}

/// How many tensors wait after each step, in the order of the file.
std::vector<int64_t> widths_of(const std::vector<Step>& steps) {
  std::unordered_map<const Value*, size_t> last_reader;
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const Value* value : steps[i].reads) last_reader[value] = i;
  }
  std::vector<int64_t> widths(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const Value* output : steps[i].node->outputs()) {
      if (!last_reader.contains(output)) continue;
      ++widths[i];
      --widths[last_reader[output]];
    }
  }
  std::partial_sum(widths.begin(), widths.end(), widths.begin());
  return widths;
}

Values candidates_in(const std::vector<Step>& steps) {
  constexpr size_t most_examined = 400;
  const auto widths = widths_of(steps);
  const size_t reach = std::max<size_t>(steps.size() / 40, std::min<size_t>(steps.size() / 4, 12));
  Values all;
  for (size_t i = 0; i + 1 < steps.size(); ++i) {
    const size_t first = i - std::min(i, reach);
    const auto nearby = std::span(widths).subspan(first, std::min(i + reach + 1, steps.size() - 1) - first);
    Value* output = steps[i].node->output();
    if (output && is_known(output->type()) && widths[i] > 0 && widths[i] == std::ranges::min(nearby))
      all.push_back(output);
  }
  Values spread;
  const size_t count = std::min(all.size(), most_examined);
  for (size_t i = 0; i < count; ++i) spread.push_back(all[i * all.size() / count]);
  return spread;
}

double weight_bytes(const NodeSet& nodes) {
  ValueSet seen;
  double bytes = 0;
  const auto count = [&](const Node& node) {
    for (const Value* input : node.inputs()) {
      if (input && input->initializer && seen.insert(input).second)
        bytes += static_cast<double>(input->initializer->tensor.byte_size());
    }
  };
  for (const Node* node : nodes) {
    count(*node);
    for (Graph* inner : node->subgraphs()) for_each_node(*inner, count);
  }
  return bytes;
}

}  // namespace

std::vector<NarrowPlace> narrow_places(const Model& model) {
  const Graph& graph = *model.graph;
  const auto steps = steps_of(graph, DataFlow(model));
  const NodeSet all = ancestors_of(graph.outputs());
  const double all_weights = std::max(weight_bytes(all), 1.0);
  std::vector<NarrowPlace> places;
  for (Value* tensor : candidates_in(steps)) {
    const NodeSet before = ancestors_of({tensor});
    NarrowPlace place{tensor,
                      {},
                      static_cast<double>(before.size()) / static_cast<double>(all.size()),
                      weight_bytes(before) / all_weights};
    ValueSet crossing;
    for (const auto& [node, reads] : steps) {
      for (Value* value : before.contains(node) ? Values{} : reads) {
        if (before.contains(value->producer()) && crossing.insert(value).second && value != tensor)
          place.others.push_back(value);
      }
    }
    if (crossing.contains(tensor)) places.push_back(std::move(place));
  }
  std::ranges::stable_sort(places, {}, &NarrowPlace::nodes_before);
  return places;
}

}  // namespace onnxsmith
