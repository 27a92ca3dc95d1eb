#include "analysis/input_usage.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "algebra/size_names.h"
#include "ops/operands.h"

namespace onnxsmith {
namespace {

/// Whether the use's output holds the same integers, rearranged or in another integer type.
bool passes_values_on(Use use) {
  static const std::set<std::string_view> from_first{"Cast",     "Clip",     "Expand",    "Flatten",  "Gather",
                                                     "GatherND", "Identity", "Reshape",   "Slice",    "Split",
                                                     "Squeeze",  "Tile",     "Transpose", "Unsqueeze"};
  const Node& node = *use.node;
  // The other columns of floats may hold anything. categories_of tells them apart.
  const bool is_still_float =
      is_float(node.input(use.index)->type()) && !node.is_any({"Gather", "GatherND", "Slice", "Split"});
  if (!node.output() || !(is_integer(node.output()->type()) || is_still_float)) return false;
  return node.is("Concat") || node.is("Where") || node.is("Max") || node.is("Min") ||
         (from_first.contains(node.kind()) && use.index == 0);
}

bool compares(const Node& node) {
  return node.is("Equal") || node.kind().starts_with("Less") || node.kind().starts_with("Greater");
}

/// Positions that are multiplied by frequencies, as for rotary embedding.
bool becomes_angle(const Node& node, int depth = 0) {
  constexpr int deepest = 8;
  if (node.is_any({"Sin", "Cos"})) return true;
  const bool passes_on =
      node.is_any({"Cast", "Concat", "Div", "Einsum", "Expand", "MatMul", "Mul", "Reshape", "Transpose", "Unsqueeze"});
  return passes_on && depth < deepest &&
         std::ranges::any_of(node.output()->uses(), [&](Use use) { return becomes_angle(*use.node, depth + 1); });
}

}  // namespace

std::optional<Dim> indexed_extent(Use use) {
  static const std::set<std::string_view> by_axis{"Gather", "GatherElements", "GatherBlockQuantized", "Scatter",
                                                  "ScatterElements"};
  const Node& node = *use.node;
  const std::string_view op = op_type_of(node.kind());
  const auto extent = [&](size_t input, int64_t axis) -> std::optional<Dim> {
    const auto at = node.input(input) ? normalize_axis(axis, node.input(input)->rank()) : std::nullopt;
    return at ? (*node.input(input)->facts.shape)[*at] : Dim(2);
  };
  if (by_axis.contains(op) && use.index == 1) return extent(0, node.int_or("axis", 0));
  if ((op == "GatherND" || op == "ScatterND") && use.index == 1 && node.input(0)->rank() >= 1) {
    return std::ranges::fold_left(*node.input(0)->facts.shape, node.input(0)->facts.shape->front(), onnxsmith::min);
  }
  if ((op == "CumSum" || op == "CumProd") && use.index == 1) return std::max<int64_t>(node.input(0)->rank(), 1);
  if (op == "RoiAlign" && use.index == 2) return extent(0, 0);
  if (op == "ArrayFeatureExtractor" && use.index == 1) return extent(0, -1);
  if (op == "OneHot" && use.index == 0)
    return static_cast<int64_t>(std::clamp(constant_scalar(node.input(1)).value_or(2), 1.0, 1e9));
  if (op.ends_with("Loss") && use.index == 1) return extent(0, 1);
  if (op == "EmbedLayerNormalization" && use.index != 7)
    return extent(use.index == 0 ? 2 : (use.index == 1 ? 4 : 3), 0);
  if (node.is("RotaryEmbedding") && use.index == 3) return extent(1, 0);
  if (node.is("com.microsoft::RotaryEmbedding") && use.index == 1) return extent(2, 0);
  return std::nullopt;
}

InputUsage usage_of(const Value& input) {
  InputUsage usage;
  if (!is_numeric(input.type()) || input.type() == ElementType::Bool)
    return {.is_mask = input.type() == ElementType::Bool};
  // Keras takes token ids as floats. They are never negative there.
  usage.may_be_negative = is_integer(input.type());
  std::vector<std::pair<const Value*, int64_t>> pending{{&input, 0}};
  std::unordered_set<const Value*> seen;
  bool is_tested = false;
  bool is_number = false;
  while (!pending.empty()) {
    const auto [value, offset] = pending.back();
    pending.pop_back();
    if (!value || !seen.insert(value).second) continue;
    for (const Use use : value->uses()) {
      const Node& node = *use.node;
      const auto shift = node.is("Add") ? constant_ints(node.input(1 - use.index)) : std::nullopt;
      if (const auto extent = indexed_extent(use)) {
        usage.limits.push_back(*extent - offset);
        usage.may_be_negative &= node.kind().starts_with("Gather") || node.kind().starts_with("Scatter");
      } else if (passes_values_on(use) || (shift && !shift->empty())) {
        usage.may_be_negative &= !shift || std::ranges::min(*shift) >= 0;
        const int64_t added = shift ? std::clamp<int64_t>(std::ranges::max(*shift), 0, INT32_MAX) : 0;
        for (const Value* output : node.outputs()) pending.emplace_back(output, offset + added);
      } else if (compares(node)) {
        const auto other = constant_scalar(node.input(1 - use.index));
        (other == 0.0 || other == 1.0 ? is_tested : is_number) = true;
        if (other && std::abs(*other) <= INT32_MAX) usage.compared_with.push_back(static_cast<int64_t>(*other));
      } else {
        usage.may_be_negative &= domain_of(node.kind()).empty();
        is_number = is_number || (node.is("Cast") && becomes_angle(node));
        is_tested = is_tested || node.is("Cast") || node.is("Sub") || node.is("ReduceSum") || node.is("CumSum") ||
                    node.is("Attention") || !domain_of(node.kind()).empty();
      }
    }
  }
  if (is_float(input.type())) usage.compared_with.clear();
  const bool is_wide = is_integer(input.type()) && bits_of(input.type()) >= 32;  // bytes are more likely pixels
  usage.is_mask = is_tested && !is_number && usage.limits.empty() && is_wide && input.rank() >= 2;
  return usage;
}

std::vector<std::string> padding_masks(const Graph& graph) {
  std::vector<std::string> names;
  for (const Value* input : graph.inputs()) {
    if (input->rank() != 2) continue;
    const Dims& shape = *input->facts.shape;
    const bool is_square = shape[0] == shape[1] || are_namesakes(shape[0], shape[1]);
    if (!is_square && usage_of(*input).is_mask) names.push_back(input->name);
  }
  return names;
}

}  // namespace onnxsmith
