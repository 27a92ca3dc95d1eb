#include "analysis/padding.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/data_flow.h"
#include "analysis/element_bounds.h"
#include "analysis/masks.h"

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

}  // namespace

std::vector<PaddingInput> padding_inputs(const Model& model, const SizeRelations& relations) {
  std::vector<const Value*> masking;
  for_each_node(*model.graph, [&](const Node& node) {
    const auto is_fill = [&](const Value* input) { return fill_in(input, relations).has_value(); };
    if (node.is_any({"Where", "Mul"}) && std::ranges::any_of(node.inputs(), is_fill)) masking.push_back(node.output());
    if (own_mask(node)) masking.push_back(own_mask(node));
  });
  std::vector<PaddingInput> found;
  for (Value* input : model.graph->inputs()) {
    if (input->rank() != 2 || input->initializer) continue;
    const auto hides = [&](const Value* value, double mark) {
      ElementBounds bounds(relations);
      bounds.inputs[input] = Bounds::of(mark);
      // The first query and key, since a causal mask leaves them alone.
      const Bounds all = bounds.at(value, Dims(std::max<int64_t>(value->rank(), 0), 0));
      return is_float(value->type()) ? all.high <= masking_bias || -all.low <= masking_bias : all.is(0);
    };
    std::set<int> marks;
    for (const Value* value : masking) {
      if (const bool hides_ones = hides(value, 1); hides_ones != hides(value, 0)) marks.insert(hides_ones ? 1 : 0);
    }
    if (marks.size() == 1) found.push_back({input, *marks.begin()});
  }
  return found;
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
