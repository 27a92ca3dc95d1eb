#include "analysis/padding.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "analysis/data_flow.h"
#include "analysis/element_bounds.h"
#include "analysis/input_usage.h"
#include "analysis/masks.h"
#include "analysis/views.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

/// The size of the number throughout a tensor, if that is large enough to mask with.
std::optional<double> fill_in(const Value* value, const SizeRelations& relations) {
  const Node* maker = value->producer();
  const bool is_plain = value->constant() ? value->constant()->count() == 1
                                          : maker && maker->is_any({"ConstantOfShape", "Expand", "Cast"});
  if (!is_float(value->type()) || !is_plain) return std::nullopt;
  const Bounds all = ElementBounds(relations).anywhere(value);
  return all.low == all.high && -std::abs(all.low) <= masking_bias ? std::optional(std::abs(all.low)) : std::nullopt;
}

/// The operand in which a fused operator takes 0 or false for padding.
const Value* own_mask(const Node& node) {
  static const std::map<std::string_view, size_t> places{{"Attention", 3},
                                                         {"com.microsoft::Attention", 3},
                                                         {"com.microsoft::MultiHeadAttention", 4},
                                                         {"com.microsoft::EmbedLayerNormalization", 7}};
  const Value* mask = places.contains(node.kind()) ? node.input(places.at(node.kind())) : nullptr;
  return mask && !is_float(mask->type()) ? mask : nullptr;
}

/// A tensor that may hide positions, and the one that says which.
struct Masking {
  const Value* result;
  const Value* selector;
};

std::vector<Masking> maskings_in(const Model& model, const SizeRelations& relations) {
  std::vector<Masking> found;
  for_each_node(*model.graph, [&](const Node& node) {
    const auto is_fill = [&](const Value* input) { return fill_in(input, relations).has_value(); };
    if (node.is_any({"Where", "Mul"}) && std::ranges::any_of(node.inputs(), is_fill))
      found.push_back({node.output(), node.input(is_fill(node.input(0)) ? 1 : 0)});
    if (const Value* mask = own_mask(node)) found.push_back({mask, mask});
  });
  return found;
}

/// Enough numbers to tell one that the graph treats specially from a whole range. A mask only holds 0 and 1.
std::set<int64_t> distinct_numbers(const Value& input) {
  const InputUsage usage = usage_of(input);
  if (usage.limits.empty() && std::ranges::all_of(usage.compared_with, [](int64_t each) { return each <= 1; }))
    return {0, 1};
  std::set<int64_t> numbers{0, 1, 2};
  for (const int64_t each : usage.compared_with)
    numbers.insert_range(std::views::iota(std::min(std::max<int64_t>(each - 2, 0), each), each + 3));
  return numbers;
}

/// The products of queries and keys that a node computes, or that it normalizes.
std::vector<const Node*> score_products(const Node& node) {
  if (is_fused_attention(node)) return {&node};
  if (!node.is("Softmax")) return {};
  const auto is_start = [](const Value* value) {
    return value->producer() && !is_elementwise(*value->producer()) && !is_layout(*value->producer());
  };
  Values scores{node.input(0)};
  for (const Node* each : ancestors_of(scores, is_start)) scores.append_range(each->inputs());
  std::vector<const Node*> products;
  for (const Value* each : scores) {
    const Node* maker = each ? each->producer() : nullptr;
    if (maker && maker->is_any({"MatMul", "Einsum", "com.microsoft::FusedMatMul"})) products.push_back(maker);
  }
  return products;
}

}  // namespace

std::vector<PaddingInput> padding_inputs(const Model& model, const SizeRelations& relations) {
  const std::vector<Masking> maskings = maskings_in(model, relations);
  std::vector<PaddingInput> found;
  for (Value* input : model.graph->inputs()) {
    if (input->rank() != 2 || input->initializer) continue;
    const auto hides = [&](const Value* value, int64_t mark) {
      ElementBounds bounds(relations);
      bounds.inputs[input] = Bounds::of(static_cast<double>(mark));
      // The first query and key, since a causal mask leaves them alone.
      const Bounds all = bounds.at(value, Dims(std::max<int64_t>(value->rank(), 0), 0));
      return is_float(value->type()) ? all.high <= masking_bias || -all.low <= masking_bias : all.is(0);
    };
    const std::set<int64_t> numbers = distinct_numbers(*input);
    std::set<int64_t> marks;
    for (const Masking& masking : maskings) {
      const Ints hiding(std::from_range,
                        numbers | std::views::filter([&](int64_t each) { return hides(masking.result, each); }));
      if (hiding.size() < numbers.size()) marks.insert_range(hiding);
    }
    if (marks.size() == 1) found.push_back({input, *marks.begin()});
  }
  return found;
}

bool masks_by_data(const Model& model, const SizeRelations& relations) {
  const DataFlow flow(model);
  return std::ranges::any_of(maskings_in(model, relations), [&](Masking each) { return flow.is_data(each.selector); });
}

bool has_cross_attention(const Model& model) {
  std::unordered_map<const Value*, std::set<const Value*>> sources;
  for (const Value* input : model.graph->inputs()) {
    if (!input->initializer) sources[input] = {input};
  }
  const DataFlow flow(model);
  const auto crosses = [&](const Node* product) {
    const auto& queries = sources[product->input(0)];
    const auto& keys = sources[product->input(1)];
    return !std::ranges::includes(queries, keys) && !std::ranges::includes(keys, queries);
  };
  bool is_found = false;
  for_each_node(*model.graph, [&](const Node& node) {
    is_found = is_found || std::ranges::any_of(score_products(node), crosses);
    std::set<const Value*> all;
    for (const Value* each : flow.data_read_by(node)) all.insert_range(sources[each]);
    for (const Value* result : node.outputs()) {
      if (result) sources[result] = all;
    }
  });
  return is_found;
}

std::optional<double> weakest_fill(Value* bias) {
  Values parts{bias};
  for (const Node* node : ancestors_of({bias}, [](const Value* value) { return !is_float(value->type()); }))
    parts.append_range(dependencies(*node));
  const SizeRelations none;
  std::optional<double> weakest;
  for (const Value* part : parts) {
    const auto size =
        part->is_input() && is_float(part->type()) ? std::optional<double>(INFINITY) : fill_in(part, none);
    if (size) weakest = std::max(weakest.value_or(-*size), -*size);
  }
  return weakest;
}

}  // namespace onnxsmith
