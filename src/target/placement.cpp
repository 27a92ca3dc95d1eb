#include "target/placement.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "analysis/views.h"
#include "ops/schema.h"
#include "target/kernel_registry.h"

namespace onnxsmith {
namespace {

std::optional<int64_t> version_in(const std::string& kind, int64_t opset) {
  Opsets opsets;
  opsets.set("", opset);
  return since_version(kind, opsets);
}

BoundTypes with_type(BoundTypes types, ElementType from, ElementType to) {
  for (auto& [parameter, type] : types) type = type == from ? to : type;
  return types;
}

/// The runtime counts a constant as being on the CPU up to this size.
bool is_small_constant(const Value* value) {
  constexpr int64_t largest = 100;
  return value->constant() && value->constant()->count() <= largest;
}

/// What kernels read on the CPU, and all that it is computed from since the sizes were taken.
ValueSet needed_on_host(const Graph& graph) {
  Values pending;
  for (const Node& node : graph) {
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) && is_read_on_host(node, i)) pending.push_back(node.input(i));
    }
  }
  ValueSet needed;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value && needed.insert(value).second && value->producer() && !only_measures(*value->producer()))
      pending.append_range(value->producer()->inputs());
  }
  return needed;
}

/// One of each operator and set of types in the model.
std::vector<const Node*> distinct_nodes(const Model& model) {
  std::vector<const Node*> nodes;
  std::set<std::pair<std::string, std::vector<ElementType>>> seen;
  for_each_node(*model.graph, [&](const Node& node) {
    std::vector<ElementType> types;
    for (const Values& values : {node.inputs(), node.outputs()}) {
      for (const Value* value : values) types.push_back(value ? value->type() : ElementType::Unknown);
    }
    if (version_in(node.kind(), model.opset()) && seen.emplace(node.kind(), types).second) nodes.push_back(&node);
  });
  return nodes;
}

}  // namespace

bool has_kernel(const Target& target, const Node& node, int64_t opset, ElementType from, ElementType to) {
  if (!target.registry) return true;
  const KernelRegistry& registry = target.registry();
  if (const auto version = version_in(node.kind(), opset)) {
    // Sizes, such as the repeats of a Tile, stay int64 whatever the data becomes.
    const auto is_size = [&](size_t i) { return from == ElementType::Int64 && is_read_on_host(node, i); };
    const auto types = bound_types(node, opset, is_size);
    return types && registry.has(node.kind(), *version, target.runtime, with_type(*types, from, to));
  }
  if (version_in(node.kind(), newest_opset())) return false;
  const ElementType type = node.output() ? node.output()->type() : ElementType::Unknown;
  if (!is_float(type)) return registry.has(node.kind(), 1, target.runtime);
  return registry.has_type(node.kind(), type == from ? to : type, target.runtime);
}

bool is_read_on_host(const Node& node, size_t index) {
  if (node.is_any({"Range", "ConstantOfShape"})) return true;
  if (node.is("If")) return index == 0;
  if (node.is("Loop")) return index < 2;
  if (node.is("OneHot")) return index == 1;
  if (node.is("NonMaxSuppression")) return index > 1;
  if (node.is("com.microsoft::GroupQueryAttention")) return index == 6;
  return index > 0 && (node.kind().starts_with("Reduce") ||
                       node.is_any({"CumSum", "DFT", "Dropout", "Expand", "Pad", "Reshape", "Resize", "Slice", "Split",
                                    "Squeeze", "Tile", "TopK", "Trilu", "Unsqueeze", "Upsample"}));
}

ValueSet host_sizes(const Model& model) {
  const ValueSet needed = needed_on_host(*model.graph);
  ValueSet sizes;
  for (const Node& node : *model.graph) {
    bool reads_size = false;
    bool reads_more = false;
    bool spreads = false;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Value* input = node.input(i);
      reads_size = reads_size || sizes.contains(input);
      reads_more = reads_more || (input && !sizes.contains(input) && !is_small_constant(input));
      spreads = spreads || (sizes.contains(input) && is_read_on_host(node, i));
    }
    const bool is_needed = needed.contains(node.output());
    const bool is_arithmetic = reads_size && !reads_more && node.output() && is_pure(node, model.opsets) &&
                               (is_needed || (!spreads && !is_float(node.output()->type())));
    if (only_measures(node) || is_arithmetic) sizes.insert_range(node.outputs());
  }
  sizes.erase(nullptr);
  return sizes;
}

std::vector<const Node*> nodes_without_kernel(const Model& model, const Target& target) {
  const ValueSet sizes = host_sizes(model);
  const auto holds_floats = [](const Value* value) { return value && is_float(value->type()); };
  std::vector<const Node*> nodes;
  for (const Node& node : *model.graph) {
    // The runtime removes these when it loads a model.
    if (sizes.contains(node.output()) || node.is_any({"Identity", "Dropout", "Constant"})) continue;
    const bool matters = target.captures_graphs || std::ranges::any_of(node.inputs(), holds_floats) ||
                         std::ranges::any_of(node.outputs(), holds_floats);
    if (matters && !has_kernel(target, node, model.opset())) nodes.push_back(&node);
  }
  return nodes;
}

int64_t opset_with_most_kernels(const Model& model, const Target& target, ElementType float_type, int64_t lowest,
                                int64_t wanted, int64_t highest) {
  if (!target.registry) return wanted;
  // Later passes add these.
  constexpr auto glue = std::to_array({"Cast", "Concat", "Equal", "Expand", "Gather", "Pad", "ReduceMax", "Reshape",
                                       "Shape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze", "Where"});
  const std::vector<const Node*> nodes = distinct_nodes(model);
  const auto lacking = [&](int64_t opset, const Target& release) {
    return std::ranges::count_if(
               nodes,
               [&](const Node* node) { return !has_kernel(release, *node, opset, ElementType::Float, float_type); }) +
           std::ranges::count_if(glue, [&](const char* kind) {
             return !release.registry().has(kind, version_in(kind, opset).value_or(0), release.runtime);
           });
  };
  // Where it costs nothing, a result also suits the oldest release that runs its fused attention.
  constexpr int still_in_use = 22;
  Target older = target;
  older.runtime.minor = std::min(target.runtime.minor, still_in_use);
  const auto cost = [&](int64_t opset) {
    const bool loses_types = std::ranges::any_of(nodes, [&](const Node* node) {
      return version_in(node->kind(), opset) && !bound_types(*node, opset) && bound_types(*node, model.opset());
    });
    return std::tuple(loses_types, lacking(opset, target), lacking(opset, older), std::abs(opset - wanted));
  };
  const auto costs = std::views::iota(std::min(lowest, wanted), std::max(highest, wanted) + 1) |
                     std::views::transform([&](int64_t opset) { return std::pair(cost(opset), opset); }) |
                     std::ranges::to<std::vector>();
  return std::ranges::min(costs).second;
}

}  // namespace onnxsmith
