#include "passes/simplify/fold_budget.h"

#include <algorithm>

#include "ops/schema.h"

namespace onnxsmith {
namespace {

/// About what a node with its names takes in a file, and so what removing it saves.
constexpr uint64_t node_bytes = 256;

std::optional<uint64_t> bytes_of(const Value& value) {
  if (value.constant()) return value.constant()->byte_size();
  const auto shape = value.facts.static_shape();
  const auto count = shape ? element_count(*shape) : std::nullopt;
  if (!count || !is_known(value.type())) return std::nullopt;
  return value.type() == ElementType::String ? *count : packed_size(value.type(), *count);
}

}  // namespace

bool is_foldable(const Node& node, const Opsets& opsets) {
  // Weights behind DequantizeLinear, and Q/DQ pairs on weights, are how a model says that it is quantized.
  if (node.is("DequantizeLinear") || node.is("Constant") || node.outputs().empty()) return false;
  const auto dequantizes = [](Use use) { return use.node->is("DequantizeLinear"); };
  if (node.is("QuantizeLinear") && std::ranges::any_of(node.output()->uses(), dequantizes)) return false;
  const auto is_tensor = [](const Value* output) { return !output || is_known(output->type()); };
  return is_pure(node, opsets) && std::ranges::all_of(node.outputs(), is_tensor);
}

std::optional<uint64_t> output_bytes(const Node& node) {
  uint64_t total = 0;
  for (const Value* output : node.outputs()) {
    const auto bytes = output ? bytes_of(*output) : 0;
    if (!bytes) return std::nullopt;
    total += *bytes;
  }
  return total;
}

void FoldBudget::forget() {
  surveyed_.clear();
  derivable_.clear();
  verdicts_.clear();
}

bool FoldBudget::allows(const Node& node, uint64_t result_bytes, const Opsets& opsets) {
  uint64_t freed = node_bytes;
  for (const Value* input : std::unordered_set<const Value*>(node.inputs().begin(), node.inputs().end())) {
    const auto is_this = [&](Use use) { return use.node == &node; };
    if (input && std::ranges::all_of(input->uses(), is_this)) freed += input->constant()->byte_size();
  }
  if (result_bytes <= freed) return true;
  if (!verdicts_.contains(&node)) judge_region(node, opsets);
  return verdicts_[&node] && output_bytes(node).has_value();
}

bool FoldBudget::is_derivable(const Node& node, const Opsets& opsets) {
  if (surveyed_.insert(&node.graph()).second) {
    for (const Node& each : node.graph()) {
      const auto is_ready = [&](const Value* input) {
        return !input || input->constant() || derivable_.contains(input->producer());
      };
      if (std::ranges::all_of(each.inputs(), is_ready) && is_foldable(each, opsets)) derivable_.insert(&each);
    }
  }
  return derivable_.contains(&node);
}

/// The region is the nodes that can all be folded and that share values with `start`, directly or not.
void FoldBudget::judge_region(const Node& start, const Opsets& opsets) {
  constexpr uint64_t largest_passing_value = uint64_t{64} << 20U;
  std::vector<const Node*> region{&start};
  std::unordered_set<const void*> seen{&start};
  uint64_t freed = 0;
  uint64_t kept = 0;
  bool is_bounded = true;
  const auto include = [&](const Node* node) {
    const bool belongs = &node->graph() == &start.graph() && (node == &start || is_derivable(*node, opsets));
    if (belongs && seen.insert(node).second) region.push_back(node);
    return belongs;
  };
  const auto account = [&](const Value* value) {
    if (!value || !seen.insert(value).second) return;
    const auto bytes = bytes_of(*value);
    if (value->constant() && *bytes <= node_bytes) return;  // small constants are shared too widely to link nodes
    if (value->producer()) include(value->producer());
    bool escapes = false;
    for (const Use use : value->uses()) escapes = !include(use.node) || escapes;
    if (value->constant()) {
      freed += escapes ? 0 : *bytes;
    } else {
      kept += escapes ? bytes.value_or(0) : 0;
      is_bounded = is_bounded && bytes && (escapes || *bytes <= largest_passing_value);
    }
  };
  for (size_t next = 0; next < region.size(); ++next) {  // NOLINT(modernize-loop-convert): the region grows
    std::ranges::for_each(region[next]->inputs(), account);
    std::ranges::for_each(region[next]->outputs(), account);
  }
  for (const Node* node : region) verdicts_[node] = is_bounded && kept <= freed + node_bytes * region.size();
}

}  // namespace onnxsmith
