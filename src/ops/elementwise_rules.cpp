#include <algorithm>

#include "ops/operands.h"
#include "ops/private_ops.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

Dim truth(std::optional<bool> answer) { return answer ? Dim(*answer ? 1 : 0) : Dim::unknown_integer(); }
std::optional<bool> negated(std::optional<bool> answer) { return answer.transform(std::logical_not{}); }

std::optional<bool> equals(Dim a, Dim b, const SizeRelations& relations) {
  if (a.is_constant()) std::swap(a, b);
  if (b.highest() < 0 && relations.is_nonnegative(a)) return false;
  return is_equal(a, b);
}

Dim logical(Dim a, Dim b, int64_t deciding) {
  if (a == deciding || b == deciding) return deciding;
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? b : a;
  return Dim::unknown_integer();
}

/// Integer Div and Mod with `fmod` round toward zero, which is flooring only without negative operands.
Dim divide(const ShapeContext& context, Dim a, Dim b) {
  const bool is_div = context.node.is("Div");
  if (!is_div && context.node.int_or("fmod", 0) == 0) return floor_mod(a, b);
  if (context.relations.is_nonnegative(a) && context.relations.is_nonnegative(b)) {
    return is_div ? floor_div(a, b) : floor_mod(a, b);
  }
  return (is_div ? exact_div(a, b) : std::nullopt).value_or(Dim::unknown_integer());
}

Dim combine(const ShapeContext& context, Dim a, Dim b) {
  const Node& node = context.node;
  if (node.is("Add") || node.is("Sum")) return a + b;
  if (node.is("Sub")) return a - b;
  if (node.is("Mul")) return a * b;
  if (node.is("Div") || node.is("Mod")) return divide(context, a, b);
  if (node.is("Min")) return min(a, b);
  if (node.is("Max")) return max(a, b);
  if (node.is("Equal")) return truth(equals(a, b, context.relations));
  if (node.is("Less")) return truth(is_less(a, b));
  if (node.is("Greater")) return truth(is_less(b, a));
  if (node.is("LessOrEqual")) return truth(negated(is_less(b, a)));
  if (node.is("GreaterOrEqual")) return truth(negated(is_less(a, b)));
  if (node.is("And") || node.is("Or")) return logical(a, b, node.is("Or") ? 1 : 0);
  return Dim::unknown_integer();
}

void same_shape(ShapeContext& context) { context.output().shape = context.node.input(0)->facts.shape; }

/// Returns whether the contents of all inputs are known too.
bool broadcast_inputs(ShapeContext& context) {
  Dims shape;
  bool all_known = true;
  for (size_t i = 0; i < context.node.inputs().size(); ++i) {
    if (!context.shape(i)) return false;
    shape = context.broadcast_shapes(shape, *context.shape(i));
    all_known = all_known && context.contents(i);
  }
  context.output().shape = std::move(shape);
  return all_known && context.contradiction.empty();
}

void arithmetic(ShapeContext& context) {
  if (!broadcast_inputs(context)) return;
  context.output().contents = tabulate(*context.output().shape, [&](const Ints& index) {
    Dim result = element_at(context.node.input(0)->facts, index);
    for (const Value* input : std::span(context.node.inputs()).subspan(1)) {
      result = combine(context, result, element_at(input->facts, index));
    }
    return result;
  });
}

void comparison(ShapeContext& context) {
  context.output().type = ElementType::Bool;
  arithmetic(context);
}

void where(ShapeContext& context) {
  context.output().type = context.type(1);
  if (!broadcast_inputs(context)) return;
  context.output().contents = tabulate(*context.output().shape, [&](const Ints& index) {
    const auto operand = [&](size_t i) { return element_at(context.node.input(i)->facts, index); };
    if (operand(0).is_constant()) return operand(operand(0) == 0 ? 2 : 1);
    return operand(1) == operand(2) ? operand(1) : Dim::unknown_integer();
  });
}

template <class Map>
void map_contents(ShapeContext& context, Map map) {
  same_shape(context);
  if (!context.contents(0)) return;
  std::ranges::transform(*context.contents(0), std::back_inserter(context.output().contents.emplace()), map);
}

void cast(ShapeContext& context) {
  const Node& node = context.node;
  const ElementType to = node.is("Cast") ? static_cast<ElementType>(node.int_or("to", 0)) : context.type(1);
  context.output().type = to;
  if (to == ElementType::Bool) return map_contents(context, [](Dim x) { return truth(negated(is_equal(x, 0))); });
  // A size is taken to fit 32 bits, but an arbitrary integer is not.
  map_contents(context, [&](Dim x) {
    const bool fits = is_lossless_cast(context.type(0), to) || x.depends_only_on_inputs();
    return fits ? x : Dim::unknown_integer();
  });
}

void dropout(ShapeContext& context) {
  same_shape(context);
  if (context.outputs.size() > 1) context.outputs[1] = {ElementType::Unknown, context.output().shape};
}

}  // namespace

void add_elementwise_rules(ShapeRules& rules) {
  // clang-format off
  for (const char* kind : {
           "Abs", "Ceil", "Clip", "Cos", "CumSum", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid", "HardSwish",
           "GroupNormalization", "InstanceNormalization", "LeakyRelu", "Log", "LogSoftmax", "PRelu", "Reciprocal", "Relu", "Round",
           "ScatterElements", "ScatterND", "Sigmoid", "Sin", "Softmax", "Softplus", "Sqrt", "Swish", "Tanh", "Trilu",
           "com.microsoft::BiasGelu", "com.microsoft::FastGelu", "com.microsoft::Gelu", "com.microsoft::QuickGelu",
           op::layer_norm, op::rms_norm, op::gelu, op::swish, op::rotary, "RotaryEmbedding", "com.microsoft::RotaryEmbedding"}) {
    rules[kind] = same_shape;
  }
  // clang-format on
  for (const char* kind : {"Add", "And", "Div", "Max", "Mean", "Min", "Mod", "Mul", "Or", "Pow", "Sub", "Sum", "Xor"}) {
    rules[kind] = arithmetic;
  }
  for (const char* kind : {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}) rules[kind] = comparison;
  rules["Where"] = where;
  rules["Cast"] = rules["CastLike"] = cast;
  rules["Dropout"] = dropout;
  rules["Identity"] = [](ShapeContext& context) { context.output() = context.node.input(0)->facts; };
  rules["Neg"] = [](ShapeContext& context) { map_contents(context, [](Dim x) { return 0 - x; }); };
  rules["Not"] = [](ShapeContext& context) { map_contents(context, [](Dim x) { return truth(is_equal(x, 0)); }); };
  rules["Constant"] = [](ShapeContext& context) {
    if (const auto tensor = constant_node_tensor(context.node)) context.output() = facts_of(*tensor);
  };
}

}  // namespace onnxsmith
