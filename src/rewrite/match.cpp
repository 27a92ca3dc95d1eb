#include "rewrite/match.h"

#include <algorithm>

namespace onnxsmith {

bool same_shape(const Value* a, const Value* b) { return a->facts.shape && a->facts.shape == b->facts.shape; }

Value* other_operand(const Node& node, const Value* known) { return node.input(node.input(0) == known ? 1 : 0); }

Node* sole_producer(const Value* value, std::string_view kind) {
  Node* producer = value->made_by(kind);
  return producer && value->only_reader() ? producer : nullptr;
}

Node* sole_reader(const Value* value, std::string_view kind) {
  Node* reader = value->only_reader();
  return reader && reader->is(kind) ? reader : nullptr;
}

std::optional<double> uniform_value(const Value* value) {
  constexpr int64_t most_scanned = 1 << 16;
  if (const Node* expand = value->made_by("Expand")) value = expand->input(0);
  const Tensor* tensor = value->constant();
  if (const Node* fill = value->made_by("ConstantOfShape")) {
    if (!fill->attribute("value")) return 0;
    tensor = &fill->attribute("value")->tensors[0].tensor;
  }
  if (!tensor || !is_numeric(tensor->type()) || tensor->count() == 0 || tensor->count() > most_scanned)
    return std::nullopt;
  const auto values = tensor->doubles();
  return std::ranges::all_of(values, [&](double x) { return x == values[0]; }) ? std::optional(values[0])
                                                                               : std::nullopt;
}

bool has_trailing_shape(const Value* value, const Ints& sizes) {
  const auto shape = value->facts.static_shape();
  return shape && shape->size() >= sizes.size() && std::ranges::equal(std::span(*shape).last(sizes.size()), sizes) &&
         element_count(*shape) == element_count(sizes);
}

Value* emit_with_axes(Rewriter& rewriter, std::string kind, Value* input, const Ints& axes, int64_t input_since) {
  if (rewriter.opset() >= input_since) return rewriter.emit(std::move(kind), {input, rewriter.ints(axes)});
  return rewriter.emit(std::move(kind), {input}, {Attribute::of_ints("axes", axes)});
}

Value* emit_cast(Rewriter& rewriter, Value* input, ElementType type) {
  if (input->type() == type) return input;
  return rewriter.emit("Cast", {input}, {Attribute::of_int("to", static_cast<int64_t>(type))});
}

Value* emit_reshape(Rewriter& rewriter, Value* value, const Ints& sizes) {
  if (value->facts.static_shape() == sizes) return value;
  if (value->constant()) return rewriter.constant(value->constant()->reshaped(sizes));
  return rewriter.emit("Reshape", {value, rewriter.ints(sizes)});
}

}  // namespace onnxsmith
