#include "passes/npu/placement.h"

#include <algorithm>

#include "algebra/minimum_cut.h"
#include "analysis/data_flow.h"
#include "analysis/statistics.h"

namespace onnxsmith {
namespace {

/// For the nodes that need one device: whether that is the NPU.
using Needs = std::unordered_map<const Node*, bool>;

/// Each node in the first part that it can be in.
Placement earliest(const Graph& graph, const Needs& needs, bool starts_on_npu) {
  Placement placement{{}, {starts_on_npu}};
  for (const Node& node : graph) {
    size_t part = 0;
    for (const Value* read : dependencies(node)) {
      if (read->producer()) part = std::max(part, placement.owners.at(read->producer()));
    }
    if (needs.contains(&node) && needs.at(&node) != placement.is_on_npu[part]) ++part;
    if (part == placement.is_on_npu.size()) placement.is_on_npu.push_back(!placement.is_on_npu.back());
    placement.owners[&node] = part;
  }
  return placement;
}

Placement fewest_parts(const Graph& graph, const Needs& needs) {
  Placement from_npu = earliest(graph, needs, true);
  Placement from_cpu = earliest(graph, needs, false);
  return from_npu.is_on_npu.size() <= from_cpu.is_on_npu.size() ? from_npu : from_cpu;
}

/// Leaves the smallest of several NPU parts to the CPU, which joins their neighbours.
Placement without_small_parts(const Graph& graph, Needs& needs, const NpuLimits& limits) {
  constexpr double share_to_spare = 0.05;
  constexpr double negligible_share = 0.005;
  std::unordered_map<const Node*, double> work;
  std::vector<const Node*> by_work;
  double total = 0;
  for (const Node& node : graph) total += work[by_work.emplace_back(&node)] = work_of(node, limits);
  std::ranges::stable_sort(by_work, {}, [&](const Node* node) { return work[node]; });
  // The very smallest products, such as those of positions and frequencies, may run anywhere.
  double passed = 0;
  for (const Node* node : by_work) {
    passed += work[node];
    if (passed > negligible_share * total) needs.emplace(node, true);
  }
  double budget = share_to_spare * total;
  while (true) {
    Placement placement = fewest_parts(graph, needs);
    std::map<size_t, double> by_part;
    for (const Node& node : graph) {
      if (placement.is_on_npu[placement.owners[&node]]) by_part[placement.owners[&node]] += work[&node];
    }
    const auto smallest = std::ranges::min_element(by_part, {}, [](const auto& part) { return part.second; });
    if (by_part.size() < 2 || smallest->second > budget || smallest->second == 0) return placement;
    budget -= smallest->second;
    for (auto& [node, is_on_npu] : needs) is_on_npu = is_on_npu && placement.owners[node] != smallest->first;
  }
}

int64_t bytes_of(const Value& value, const NpuLimits& limits) {
  constexpr int64_t unknown = int64_t{1} << 36U;
  const int64_t count = value.facts.shape ? limits.largest(product(*value.facts.shape)) : unknown;
  return is_known(value.type()) && count < unknown ? 1 + static_cast<int64_t>(packed_size(value.type(), count))
                                                   : unknown;
}

/// Moves nodes that may run anywhere on to the next part, where that narrows the cut. Ties go to the NPU.
void narrow_cut_after(size_t part, const Model& model, const Needs& needs, const NpuLimits& limits,
                      Placement& placement) {
  const DataFlow flow(model);
  FlowNetwork network;
  std::unordered_map<const Node*, size_t> vertices{{nullptr, FlowNetwork::source}};
  std::unordered_map<const Value*, size_t> crossings;
  for (const Node& node : *model.graph) {
    const size_t owner = placement.owners.at(&node);
    const bool is_free = owner == part && !needs.contains(&node);
    const size_t vertex = is_free ? network.add_vertex() : (owner <= part ? FlowNetwork::source : FlowNetwork::sink);
    vertices[&node] = vertex;
    for (const Value* read : dependencies(node)) {
      const size_t maker = vertices.at(read->producer());
      if (maker == FlowNetwork::sink) continue;
      if (vertex != FlowNetwork::sink) network.add_edge(vertex, maker, FlowNetwork::uncuttable);
      if (!flow.is_data(read) || vertex == FlowNetwork::source) continue;
      // A tensor crosses once, however many read it.
      if (!crossings.contains(read)) {
        crossings[read] = network.add_vertex();
        network.add_edge(maker, crossings[read], bytes_of(*read, limits));
      }
      network.add_edge(crossings[read], vertex, FlowNetwork::uncuttable);
    }
  }
  const std::vector<bool> stays = network.cheapest_cut(placement.is_on_npu[part]);
  for (auto& [node, owner] : placement.owners) owner += owner == part && !stays[vertices.at(node)] ? 1 : 0;
}

}  // namespace

double work_of(const Node& node, const NpuLimits& limits) {
  return static_cast<double>(largest_size(count_flops(node).total, limits.sets).value_or(0));
}

Placement place_on_devices(const Model& model, const std::vector<Misfit>& misfits, const NpuLimits& limits) {
  Needs needs;
  for (const Misfit& misfit : misfits) needs[misfit.node] = false;
  Placement placement = without_small_parts(*model.graph, needs, limits);
  for (size_t part = 0; part + 1 < placement.is_on_npu.size(); ++part)
    narrow_cut_after(part, model, needs, limits, placement);
  return placement;
}

}  // namespace onnxsmith
