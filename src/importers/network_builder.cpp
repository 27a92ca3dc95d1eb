#include "importers/network_builder.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "ops/private_ops.h"
#include "ops/schema.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

Declaration declaration_of(const Signature& signature) {
  DeclaredType type{.element = signature.type, .shape = std::vector<DeclaredDim>{}};
  for (const std::string& size : signature.sizes)
    type.shape->push_back({parse_integer(size), parse_integer(size) ? "" : size});
  return {type};
}

Model model_taking(const std::vector<Signature>& inputs, int64_t opset) {
  Model model{.ir_version = ir_version_for_opset(opset)};
  model.opsets.set("", opset);
  model.graph->name = "main_graph";
  for (const Signature& input : inputs) model.graph->add_input(input.name)->declaration = declaration_of(input);
  return model;
}

}  // namespace

bool is_activation(const std::string& name) {
  return std::ranges::contains(
      std::array{"silu", "swish", "quick_gelu", "gelu", "gelu_new", "gelu_pytorch_tanh", "relu"}, name);
}

NetworkBuilder::NetworkBuilder(Checkpoint& checkpoint, const std::vector<Signature>& inputs, int64_t opset)
    : checkpoint_(checkpoint), model_(model_taking(inputs, opset)) {
  rewriter_.move_to(model_.graph->sink());
}

Value* NetworkBuilder::input(const std::string& name) const {
  const auto found = std::ranges::find(model_.graph->inputs(), name, &Value::name);
  return found == model_.graph->inputs().end() ? nullptr : *found;
}

Value* NetworkBuilder::constant(const std::string& name, const Tensor& tensor) const {
  return model_.graph->add_constant(tensor, name);
}

NetworkBuilder::Linear NetworkBuilder::Linear::part(std::string name, int64_t first, int64_t count) const {
  return {std::move(name), sliced(weights, 0, first, count),
          bias.transform([&](const Tensor& all) { return sliced(all, 0, first, count); })};
}

NetworkBuilder::Linear NetworkBuilder::linear(const std::string& module, int64_t inputs, int64_t outputs,
                                              bool has_bias) {
  return {module, checkpoint_.take(module + ".weight", {outputs, inputs}),
          has_bias ? std::optional(checkpoint_.take(module + ".bias", {outputs})) : std::nullopt};
}

NetworkBuilder::Linear NetworkBuilder::joined(std::string module, const std::vector<Linear>& parts) {
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  for (const Linear& part : parts) {
    weights.push_back(part.weights);
    if (part.bias) biases.push_back(*part.bias);
  }
  return {std::move(module), concatenated(weights, 0),
          biases.empty() ? std::nullopt : std::optional(concatenated(biases, 0))};
}

Value* NetworkBuilder::apply(const Linear& layer, Value* x) const {
  Value* product = named(
      layer.module, builder_("MatMul", {x, constant(layer.module + ".weight", transposed(layer.weights, {1, 0}))}));
  return layer.bias ? named(layer.module, builder_("Add", {product, constant(layer.module + ".bias", *layer.bias)}))
                    : product;
}

Values NetworkBuilder::split(Value* x, const Ints& widths) {
  return rewriter_
      .emit_node("Split", {x, builder_.ints(widths)}, {Attribute::of_int("axis", x->rank() - 1)}, widths.size())
      .outputs();
}

Value* NetworkBuilder::times(Value* x, float factor) const {
  return factor == 1 ? x : builder_("Mul", {x, builder_.number(x, factor)});
}

Value* NetworkBuilder::rms_norm(const std::string& module, Value* x, int64_t width, float epsilon, float offset) {
  const Tensor gain = checkpoint_.take(module + ".weight", {width});
  return named(module,
               builder_(op::rms_norm, {x, constant(module + ".weight", offset == 0 ? gain : shifted(gain, offset))},
                        {Attribute::of_int("axis", -1), Attribute::of_float("epsilon", epsilon)}));
}

Value* NetworkBuilder::layer_norm(const std::string& module, Value* x, int64_t width, float epsilon) {
  return named(module,
               builder_(op::layer_norm, {x, weight(module + ".weight", {width}), weight(module + ".bias", {width})},
                        {Attribute::of_int("axis", -1), Attribute::of_float("epsilon", epsilon)}));
}

Value* NetworkBuilder::activation(const std::string& name, Value* x) const {
  constexpr float quick_gelu_slope = 1.702F;
  if (name == "relu") return builder_("Relu", {x});
  if (name.starts_with("gelu"))
    return builder_(op::gelu, {x}, {Attribute::of_string("approximate", name == "gelu" ? "none" : "tanh")});
  return builder_(op::swish, {x}, {Attribute::of_float("alpha", name == "quick_gelu" ? quick_gelu_slope : 1)});
}

Value* NetworkBuilder::named(const std::string& module, Value* value) {
  std::string path;
  for (const std::string& step : onnxsmith::split(module, "."))
    path += (parse_integer(step) ? "." : "/") + (step == "self_attn" ? "attn" : step);
  Node& node = *value->producer();
  node.name = text("{}/{}", path, op_type_of(node.kind()));
  value->name = node.name + "/output_0";
  return value;
}

void NetworkBuilder::add_output(const Signature& signature, Value* value) const {
  model_.graph->add_output(value, {signature.name, declaration_of(signature)});
}

Model NetworkBuilder::finish() {
  // The symbols belong to this builder's inference, and would mislead the next.
  for (Node& node : *model_.graph) {
    for (Value* output : node.outputs()) output->facts = {};
  }
  return std::move(model_);
}

}  // namespace onnxsmith
