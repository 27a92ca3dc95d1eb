#include "passes/lower/projections.h"

#include <algorithm>
#include <map>

#include "ops/private_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {

std::optional<SharedProjection> share_projection(const Values& operands, const std::vector<const Node*>& consumers,
                                                 Rewriter& rewriter) {
  std::vector<Projection> projections;
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  std::map<const Value*, int64_t> columns_used;
  SharedProjection shared{};
  for (Value* operand : operands) {
    const auto projection = operand->rank() == 3 ? Projection::of(operand, rewriter.relations()) : std::nullopt;
    const auto picked = projection ? projection->picked_weights() : std::nullopt;
    const auto bias = picked ? projection->picked_bias() : std::nullopt;
    if (!bias || !feeds_only(projection->whole, consumers)) return std::nullopt;
    projections.push_back(*projection);
    if (projection->x != projections[0].x || projection->rows != projections[0].rows) return std::nullopt;
    // Columns that two operands share would be stored twice.
    columns_used[projection->whole] += projection->width();
    if (!provably_le(columns_used[projection->whole], projection->whole->facts.shape->back())) return std::nullopt;
    weights.push_back(*picked);
    biases.push_back(*bias);
    shared.widths.push_back(projection->width());
    shared.has_bias = shared.has_bias || projection->bias;
  }
  LayoutEmitter layout(rewriter, {});
  layout.nothing_is_empty = true;
  shared.x = layout.view(projections[0].x, projections[0].rows);
  shared.name = projections[0].whole->name + "/merged";
  shared.are_apart = columns_used.size() == operands.size();
  shared.weights = concatenated(weights, 1);
  shared.bias = concatenated(biases, 0);
  return shared.x ? std::optional(shared) : std::nullopt;
}

bool merge_projections(Node& attention, Rewriter& rewriter, bool keeps_apart) {
  constexpr int64_t split_takes_input = 13;
  for (const size_t first : {0, 1}) {
    // Rotary nodes are rebuilt here too, since the product has to come before them.
    Values operands;
    std::vector<const Node*> consumers{&attention};
    for (size_t i = first; i < 3; ++i) {
      const Node* rotary = sole_producer(attention.input(i), op::rotary);
      operands.push_back(rotary ? rotary->input(0) : attention.input(i));
      if (rotary) consumers.push_back(rotary);
    }
    const Node* split = operands.back()->made_by("Split");
    if (split && std::ranges::all_of(operands, [&](const Value* operand) { return operand->producer() == split; }))
      return false;
    const auto shared = share_projection(operands, consumers, rewriter);
    if (!shared) continue;
    if (keeps_apart && shared->are_apart) return false;
    Value* product = rewriter.emit("MatMul", {shared->x, rewriter.constant(shared->weights)});
    product->producer()->name = product->name = shared->name;
    if (shared->has_bias) product = rewriter.emit("Add", {product, rewriter.constant(shared->bias)});
    Attributes attributes{Attribute::of_int("axis", 2)};
    if (rewriter.opset() < split_takes_input) attributes.push_back(Attribute::of_ints("split", shared->widths));
    Value* widths = rewriter.opset() < split_takes_input ? nullptr : rewriter.ints(shared->widths);
    const Node& parts = rewriter.emit_node("Split", {product, widths}, attributes, operands.size());
    for (size_t i = first; i < 3; ++i) {
      const Node* rotary = operands[i - first] == attention.input(i) ? nullptr : attention.input(i)->producer();
      Value* part = parts.output(i - first);
      rewriter.set_input(
          attention, i,
          rotary ? rewriter.emit(op::rotary, {part, rotary->input(1), rotary->input(2)}, rotary->attributes) : part);
    }
    return true;
  }
  return false;
}

}  // namespace onnxsmith
