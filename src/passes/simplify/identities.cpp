#include <algorithm>

#include "ops/schema.h"
#include "ops/shape_rules.h"
#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

bool keeps_every_index(const Node& slice, const SizeRelations& relations) {
  const auto axes = slice_axes(slice);
  return axes && std::ranges::all_of(*axes, [&](const SliceAxis& each) {
           const Dim extent = (*slice.input(0)->facts.shape)[each.axis];
           const auto span = slice_span(each.start, each.end, each.step, extent, relations);
           return span && span->length == extent && (each.step > 0 || extent == 1);
         });
}

bool returns_its_input(const Node& node, const SizeRelations& relations) {
  const Value* input = node.input(0);
  if (node.is("Identity")) return input->facts.other_type.empty() || !node.output()->is_output();
  if (node.is("Dropout")) return !is_random(node) && !node.has_used_extra_outputs();
  if (node.is("Cast")) return is_known(input->type()) && input->type() == node.output()->type();
  if (node.kind().starts_with("Reduce")) return input->rank() > 0 && reduced_axes(node) == Ints{};
  if (node.is("Split")) return node.outputs().size() == 1;
  if (node.is("Slice")) return keeps_every_index(node, relations);
  if (node.is("Transpose")) return transpose_permutation(node).transform(std::ranges::is_sorted).value_or(false);
  if (node.is("Pad")) {
    const auto amounts = pad_amounts(node);
    return amounts && std::ranges::all_of(*amounts, [](Dim amount) { return amount == 0; });
  }
  if (node.is("Concat") || node.is("Sum") || node.is("Max") || node.is("Min") || node.is("Mean")) {
    return node.inputs().size() == 1;
  }
  return same_shape(input, node.output());  // Reshape and its kin, Expand and Tile
}

bool remove_identity(Node& node, Rewriter& rewriter) {
  return node.output() && returns_its_input(node, rewriter.relations()) && rewriter.replace(node, {node.input(0)});
}

bool remove_neutral_operand(Node& node, Rewriter& rewriter) {
  const double neutral = node.is("Add") || node.is("Sub") || node.is("Or") ? 0 : 1;
  const bool commutes = node.is("Add") || node.is("Mul") || node.is("And") || node.is("Or");
  for (size_t kept = 0; kept < (commutes ? 2U : 1U); ++kept) {
    const Value* operand = node.input(1 - kept);
    // Operands of one element broadcast to nothing new, whatever the sizes are.
    const bool keeps_shape = same_shape(node.input(kept), node.output()) || operand->rank() == 0;
    if (keeps_shape && uniform_value(operand) == neutral) return rewriter.replace(node.output(), node.input(kept));
  }
  return false;
}

bool remove_decided_where(Node& node, Rewriter& rewriter) {
  const auto condition = uniform_value(node.input(0));
  if (!condition && node.input(1) != node.input(2)) return false;
  Value* chosen = node.input(condition == 0.0 ? 2 : 1);
  return same_shape(chosen, node.output()) && rewriter.replace(node.output(), chosen);
}

bool cancel_double_negation(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->made_by(node.kind());
  return inner && rewriter.replace(node.output(), inner->input(0));
}

/// ConstantOfShape times a number is a ConstantOfShape, which the neutral operand rule may then remove.
bool scale_fill(Node& node, Rewriter& rewriter) {
  for (const Value* operand : node.inputs()) {
    const Node* fill = operand->made_by("ConstantOfShape");
    const auto factor = constant_scalar(other_operand(node, operand));
    if (!fill || !factor || !is_float(operand->type()) || !same_shape(operand, node.output())) continue;
    const Tensor value = Tensor::filled(operand->type(), {1}, uniform_value(operand).value_or(0) * *factor);
    return rewriter.replace(node.output(),
                            rewriter.emit("ConstantOfShape", fill->inputs(), {Attribute::of_tensor("value", value)}));
  }
  return false;
}

}  // namespace

Rules identity_rules() {
  using enum Exactness;
  return {
      {"remove-identities",
       {"Cast",  "Concat", "Dropout",   "Expand",     "Flatten",   "Identity",   "Max",       "Mean",
        "Min",   "Pad",    "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", "Reshape",
        "Slice", "Split",  "Squeeze",   "Sum",        "Tile",      "Transpose",  "Unsqueeze"},
       Exact,
       remove_identity},
      {"remove-identities", {"Where"}, Exact, remove_decided_where},
      {"remove-identities", {"Neg", "Not"}, Exact, cancel_double_negation},
      // Adding zero turns -0 into +0, which is all that is lost.
      {"remove-neutral-operands", {"Add", "And", "Div", "Mul", "Or", "Pow", "Sub"}, Rounding, remove_neutral_operand},
      {"remove-neutral-operands", {"Mul"}, Exact, scale_fill},
  };
}

}  // namespace onnxsmith
