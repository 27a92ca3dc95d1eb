// ONNX Runtime's integer operators.

#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

/// Infers the float operator on the inputs at these places, whose types do not matter to its shape.
void infer_as(ShapeContext& context, const std::string& kind, const std::vector<size_t>& places) {
  Graph scratch;
  Values inputs;
  for (const size_t place : places) {
    if (!context.shape(place)) return;
    inputs.push_back(scratch.add_input(""));
    inputs.back()->facts = {ElementType::Float, *context.shape(place)};
  }
  Node& node = scratch.append(kind, inputs);
  node.attributes = context.node.attributes;
  ShapeContext own{node, context.relations, {Facts{ElementType::Float}}};
  find_shape_rule(kind)(own);
  context.output().shape = own.output().shape;
  context.contradiction = own.contradiction;
}

ElementType type_at(const ShapeContext& context, size_t input, ElementType without = ElementType::Unknown) {
  return context.node.input(input) ? context.type(input) : without;
}

bool has_channels_first(const ShapeContext& context) { return context.node.int_or("channels_last", 0) == 0; }

void product_to_float(ShapeContext& context) {
  context.output().type = type_at(context, 2);
  infer_as(context, "MatMul", {0, 1});
}

void gemm(ShapeContext& context) {
  context.output().type = type_at(context, 8, ElementType::Float);
  infer_as(context, "Gemm", {0, 3});
}

void concat(ShapeContext& context) {
  context.output().type = type_at(context, 1);
  std::vector<size_t> places;
  for (size_t i = 2; i < context.node.inputs().size(); i += 3) places.push_back(i);
  if (context.node.attribute("axis") && !places.empty()) infer_as(context, "Concat", places);
}

void global_pool(ShapeContext& context) {
  if (!context.shape(0) || context.shape(0)->size() < 2 || !has_channels_first(context)) return;
  Dims& result = context.output().shape.emplace(*context.shape(0));
  std::fill(result.begin() + 2, result.end(), 1);
}

void lstm(ShapeContext& context) {
  const Dims* x = context.shape(0);
  const int64_t width = context.node.int_or("hidden_size", 0);
  if (!x || x->size() != 3 || width < 1) return;
  const int64_t directions = context.node.string_or("direction", "") == "bidirectional" ? 2 : 1;
  for (Facts& output : context.outputs) output.shape = {directions, (*x)[1], width};
  context.output().shape = {(*x)[0], directions, (*x)[1], width};
}

}  // namespace

void add_quantized_rules(ShapeRules& rules) {
  const ShapeRule broadcasting = [](ShapeContext& context) { infer_as(context, "Add", {0, 3}); };
  const ShapeRule like_input = [](ShapeContext& context) {
    if (context.shape(0)) context.output().shape = *context.shape(0);
  };
  rules.insert({{"com.microsoft::MatMulIntegerToFloat", product_to_float},
                {"com.microsoft::DynamicQuantizeMatMul", product_to_float},
                {"com.microsoft::QGemm", gemm},
                {"QLinearConv",
                 [](ShapeContext& context) {
                   context.output().type = type_at(context, 7);
                   infer_as(context, "Conv", {0, 3});
                 }},
                {"com.microsoft::QLinearAdd", broadcasting},
                {"com.microsoft::QLinearMul", broadcasting},
                {"com.microsoft::QLinearConcat", concat},
                {"com.microsoft::MoE", like_input},
                {"com.microsoft::QMoE", like_input},
                {"com.microsoft::QLinearSigmoid", like_input},
                {"com.microsoft::QLinearLeakyRelu", like_input},
                {"com.microsoft::QLinearGlobalAveragePool", global_pool},
                {"com.microsoft::QLinearAveragePool",
                 [](ShapeContext& context) {
                   if (has_channels_first(context)) infer_as(context, "AveragePool", {0});
                 }},
                {"com.microsoft::DynamicQuantizeLSTM", lstm}});
}

}  // namespace onnxsmith
