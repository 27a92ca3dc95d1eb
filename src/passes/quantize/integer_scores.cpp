#include "passes/quantize/integer_scores.h"

#include <algorithm>
#include <cmath>

#include "ops/traits.h"

namespace onnxsmith {
namespace {

/// The input that a node scales, shifts, turns or moves.
const Value* main_input(const Node& node) {
  if (only_moves_data(node) || node.is("Split")) return node.input(0);
  if (!node.is_any({"Add", "Mul", "Sub"})) return nullptr;
  const auto found = std::ranges::find_if(
      node.inputs(), [&](const Value* each) { return !each->constant() && same_shape(each, node.output()); });
  return found == node.inputs().end() ? nullptr : *found;
}

bool comes_from(const Value* value, const std::unordered_set<const Node*>& projections) {
  constexpr int farthest = 16;
  for (int steps = 0; value && value->producer() && steps < farthest; ++steps) {
    if (projections.contains(value->producer())) return true;
    value = main_input(*value->producer());
  }
  return false;
}

/// Through masks only: a factor would enlarge the error of rounding.
bool feeds_softmax(const Node& product) {
  const Node* reader = product.output()->only_reader();
  while (reader && reader->is_any({"Add", "Where"})) reader = reader->output()->only_reader();
  return reader && reader->is("Softmax");
}

}  // namespace

std::unordered_set<const Node*> find_score_products(const Model& model, const std::vector<Int8Layer>& layers,
                                                    const QuantizeOptions& options, const Selection& selection) {
  std::unordered_set<const Node*> projections;
  for (const Int8Layer& layer : layers) {
    if (layer.form == Int8Layer::Form::Static && options.has_integer_scores)
      projections.insert_range(layer.readers | std::views::transform(&Use::node));
  }
  std::unordered_set<const Node*> products;
  for_each_node(*model.graph, [&](const Node& node) {
    const auto is_projected = [&](const Value* x) { return x->rank() == 4 && comes_from(x, projections); };
    if (node.is("MatMul") && feeds_softmax(node) && std::ranges::all_of(node.inputs(), is_projected) &&
        node.input(0)->facts.shape->back().is_constant() && options.takes(node) && !selection.excludes(node))
      products.insert(&node);
  });
  return products;
}

bool round_score_operands(Node& product, Rewriter& rewriter, StaticActivations& activations) {
  const std::array ranges{activations.range_of(product.input(0)), activations.range_of(product.input(1))};
  if (!ranges[0] || !ranges[1]) return false;
  // Without VNNI two neighbouring products are added in 16 bits, so the keys get 7 bits.
  constexpr std::array<float, 2> levels{highest_int8_level / 1.3F, largest_pair_sum / 2.0F};
  std::array<float, 2> scales{};
  for (const size_t i : {0, 1}) scales[i] = std::max(-ranges[i]->lowest, ranges[i]->highest) / levels[i];
  // The standard deviation of a score's error, and so the share by which a weight is off.
  const auto width = static_cast<double>(product.input(0)->facts.shape->back().constant().value());
  const double noise = std::sqrt(width / 12) * std::hypot(ranges[0]->rms * scales[1], ranges[1]->rms * scales[0]);
  constexpr double tolerable = 0.2;
  if (!(noise <= tolerable) || !std::ranges::all_of(scales, [](float each) { return std::isnormal(each); }))
    return false;
  for (const size_t i : {0, 1}) {
    Values operands{product.input(i), rewriter.scalar(ElementType::Float, scales[i]),
                    rewriter.scalar(ElementType::Int8, 0)};
    operands[0] = activations.note_rounded(rewriter.emit("QuantizeLinear", operands));
    rewriter.set_input(product, i, rewriter.emit("DequantizeLinear", operands));
  }
  return true;
}

}  // namespace onnxsmith
