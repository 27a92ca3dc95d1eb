#include "passes/quantize/int8_writer.h"

namespace onnxsmith {
namespace {

constexpr const char* kind = "com.microsoft::DynamicQuantizeLSTM";
constexpr size_t own_inputs = 8;
constexpr size_t results = 3;

Values operands_of(const Node& lstm, const Values& weights) {
  Values operands = lstm.inputs();
  operands.resize(own_inputs);
  operands[1] = weights[0];
  operands[2] = weights[1];
  operands.append_range(std::span(weights).subspan(2));
  return operands;
}

Attributes attributes_of(const Node& lstm) {
  Attributes attributes = lstm.attributes;
  std::erase_if(attributes, [](const Attribute& each) { return each.name == "layout"; });
  return attributes;
}

}  // namespace

// The kernel finds one scale for a whole batch, so that a loud sample would drown a quiet one.
Values emit_integer_lstm(const Node& lstm, const Values& weights, Rewriter& rewriter) {
  const Builder b(rewriter);
  Values operands = operands_of(lstm, weights);
  if ((*lstm.input(0)->facts.shape)[1] == 1) {
    Node& whole = rewriter.emit_node(kind, operands, attributes_of(lstm), results);
    whole.name = lstm.name;
    return whole.outputs();
  }
  Node& position = rewriter.position();
  Value* first_axis = b.ints({0});
  Node& loop = position.graph().insert(position, "Loop",
                                       {b.size(lstm.input(0), 1), rewriter.scalar(ElementType::Bool, 1)}, results);
  const auto body = std::make_shared<Graph>(&loop);
  body->name = "each_sample";
  loop.attributes.push_back({.name = "body", .type = Attribute::Type::Graph, .graphs = {body}});
  const auto add_scalar = [&](ElementType type) {
    Value* input = body->add_input("");
    input->declaration = {declare_tensor(type, Dims{})};
    input->facts = {type, Dims{}};
    return input;
  };
  Value* index = body->append("Unsqueeze", {add_scalar(ElementType::Int64), first_axis}).output();
  body->add_output(body->append("Identity", {add_scalar(ElementType::Bool)}).output(),
                   {"goes_on", {declare_tensor(ElementType::Bool, Dims{})}});
  for (const auto& [input, batch_axis] : {std::pair(0, 1), {4, 0}, {5, 1}, {6, 1}}) {
    if (!operands[input]) continue;
    Node& sample = body->append("Gather", {operands[input], index});
    sample.attributes = {Attribute::of_int("axis", batch_axis)};
    operands[input] = sample.output();
  }
  Node& one = body->append(kind, operands, results);
  one.attributes = attributes_of(lstm);
  one.name = lstm.name;
  for (size_t i = 0; i < results; ++i)
    body->add_output(one.output(i),
                     {"sample_result_" + std::to_string(i), {declare_tensor(ElementType::Float, std::nullopt)}});
  rewriter.adopt(loop);

  // The samples are stacked in front, and each has an axis of 1 where the batch belongs.
  Values outputs;
  for (size_t i = 0; i < results; ++i) {
    Value* stacked = emit_with_axes(rewriter, "Squeeze", loop.output(i), {i == 0 ? 3 : 2}, 13);
    outputs.push_back(b.transpose(stacked, i == 0 ? Ints{1, 2, 0, 3} : Ints{1, 0, 2}));
  }
  return outputs;
}

}  // namespace onnxsmith
