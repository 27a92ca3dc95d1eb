// Operators and types that a provider lacks, spelled with ones that it has.

#include <algorithm>
#include <map>

#include "ops/schema.h"
#include "ops/traits.h"
#include "passes/device/device.h"
#include "rewrite/builder.h"
#include "target/placement.h"

namespace onnxsmith {
namespace {

using enum ElementType;
using Respell = Value* (*)(const Node&, Rewriter&, const Builder&);

Value* filled(const Node& node, Rewriter& rewriter, const Builder& b) {
  const Attribute* fill = node.attribute("value");
  return b("Expand",
           {fill ? rewriter.constant(fill->tensors[0].tensor.reshaped({})) : rewriter.scalar(Float, 0), node.input(0)});
}

Value* either(const Node& node, Rewriter& /*rewriter*/, const Builder& b) {
  return b("Not", {b("And", {b("Not", {node.input(0)}), b("Not", {node.input(1)})})});
}

Value* sum(const Node& node, Rewriter& /*rewriter*/, const Builder& b) {
  Value* total = std::ranges::fold_left_first(node.inputs(), [&](Value* x, Value* y) { return b.plus(x, y); }).value();
  return node.is("Mean") ? b("Div", {total, b.number(total, static_cast<double>(node.inputs().size()))}) : total;
}

Value* hard_sigmoid(const Node& node, Rewriter& /*rewriter*/, const Builder& b) {
  Value* x = node.input(0);
  Value* line =
      b.plus(b("Mul", {x, b.number(x, node.float_or("alpha", 0.2F))}), b.number(x, node.float_or("beta", 0.5F)));
  return b("Clip", {line, b.number(x, 0), b.number(x, 1)});
}

Value* hard_swish(const Node& node, Rewriter& /*rewriter*/, const Builder& b) {
  Value* x = node.input(0);
  return b("Mul", {x, b("HardSigmoid", {x}, {Attribute::of_float("alpha", 1.0F / 6)})});
}

Value* softplus(const Node& node, Rewriter& /*rewriter*/, const Builder& b) {
  Value* x = node.input(0);
  return b.plus(b("Relu", {x}), b("Log", {b.plus(b("Exp", {b("Neg", {b("Abs", {x})})}), b.number(x, 1))}));
}

Value* log_softmax(const Node& node, Rewriter& rewriter, const Builder& b) {
  // Before, it ran over all axes from that one on.
  constexpr int64_t has_one_axis = 13;
  if (rewriter.opset() < has_one_axis) return nullptr;
  const Ints axis{node.int_or("axis", -1)};
  Value* x = b("Sub", {node.input(0), emit_with_axes(rewriter, "ReduceMax", node.input(0), axis, 18)});
  return b("Sub", {x, b("Log", {emit_with_axes(rewriter, "ReduceSum", b("Exp", {x}), axis, 13)})});
}

/// Types in which the node gives the same result.
std::vector<ElementType> stand_ins(const Node& node, ElementType type) {
  if (type == Float16) return {Float};
  const bool only_chooses = only_moves_data(node) || node.is_any({"Where", "Equal", "Pad", "Trilu"});
  if (type == Bool && only_chooses) return {Uint8, Int32, Float};
  return type == Int32 && only_chooses ? std::vector{Int64} : std::vector<ElementType>{};
}

bool retype(Node& node, Rewriter& rewriter, const Target& target) {
  const std::vector<size_t> operands = computed_operands(node, rewriter.model().opsets);
  if (operands.empty() || node.is("Cast") || !node.subgraphs().empty()) return false;
  const ElementType type = node.input(operands[0])->type();
  for (const ElementType other : stand_ins(node, type)) {
    Values inputs = node.inputs();
    for (const size_t i : operands) inputs[i] = emit_cast(rewriter, inputs[i], other);
    Node& moved = rewriter.emit_node(node.kind(), inputs, node.attributes, node.outputs().size());
    if (!has_kernel(target, moved, rewriter.opset())) continue;
    moved.name = node.name;
    Values outputs = moved.outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.output(i) && outputs[i]->type() != node.output(i)->type())
        outputs[i] = emit_cast(rewriter, outputs[i], node.output(i)->type());
    }
    return rewriter.replace(node, outputs);
  }
  return false;
}

/// Offers `change` the nodes that would fall to the CPU, apart from arithmetic on sizes.
void edit_lacking(Rewriter& rewriter, const Target& target, const std::function<bool(Node&)>& change) {
  if (rewriter.opset() < Builder::oldest_opset) return;
  const ValueSet sizes = host_sizes(rewriter.model());
  edit_main_graph(rewriter, provider_spelling_rule, [&](Node& node) {
    return node.output() && is_known(node.output()->type()) && !sizes.contains(node.output()) &&
           !has_kernel(target, node, rewriter.opset()) && change(node);
  });
}

}  // namespace

std::vector<size_t> computed_operands(const Node& node, const Opsets& opsets) {
  const size_t first = node.is("Where") ? 1 : 0;
  if (!node.input(first) || !domain_of(node.kind()).empty()) return {};
  std::vector<size_t> operands{first};
  for (const size_t i : inputs_of_same_type(node.kind(), first, node.inputs().size(), opsets)) {
    if (node.input(i)) operands.push_back(i);
  }
  return operands;
}

void respell_for_provider(Rewriter& rewriter, const Target& target) {
  static const std::map<std::string, Respell> spellings{{"ConstantOfShape", filled},
                                                        {"Or", either},
                                                        {"Sum", sum},
                                                        {"Mean", sum},
                                                        {"Softplus", softplus},
                                                        {"HardSigmoid", hard_sigmoid},
                                                        {"HardSwish", hard_swish},
                                                        {"LogSoftmax", log_softmax}};
  // The CPU would fetch the whole tensor to count it.
  edit_main_graph(rewriter, provider_spelling_rule, [&](Node& node) {
    return node.is("Size") && !has_kernel(target, node, rewriter.opset()) &&
           rewriter.replace(node.output(), rewriter.emit("ReduceProd", {rewriter.emit("Shape", node.inputs())},
                                                         {Attribute::of_int("keepdims", 0)}));
  });
  // One spelling may use another.
  for (int round = 0; round < 2; ++round) {
    edit_lacking(rewriter, target, [&](Node& node) {
      const auto found = spellings.find(node.kind());
      Value* result = found == spellings.end() ? nullptr : found->second(node, rewriter, Builder(rewriter));
      return result && rewriter.replace(node.output(), result);
    });
  }
}

void retype_for_provider(Rewriter& rewriter, const Target& target) {
  edit_lacking(rewriter, target, [&](Node& node) { return retype(node, rewriter, target); });
}

}  // namespace onnxsmith
