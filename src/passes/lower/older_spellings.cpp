// Spellings that older opsets have too, for steps down that libonnx has no adapter for.

#include <algorithm>

#include "passes/lower/opset.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

constexpr int64_t axes_as_input = 13;

bool slice_the_shape(Node& node, Rewriter& rewriter) {
  if (node.attributes.empty()) return false;
  const Values inputs{rewriter.emit("Shape", node.inputs()), rewriter.ints({node.int_or("start", 0)}),
                      rewriter.ints({node.int_or("end", INT64_MAX)})};
  return rewriter.replace(node.output(), rewriter.emit("Slice", inputs));
}

/// Without `allowzero`, only an empty tensor is reshaped differently, and older opsets cannot say that at all.
bool drop_allow_zero(Node& node, Rewriter& rewriter) {
  const auto& target = node.input(1)->facts.contents;
  if (!node.attribute("allowzero") ||
      (node.int_or("allowzero", 0) != 0 && (!target || std::ranges::contains(*target, Dim(0)))))
    return false;
  return rewriter.replace(node.output(), rewriter.emit("Reshape", node.inputs()));
}

bool select_triangle(Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  if (!is_numeric(x->type())) return false;
  const auto number = [&](double value) { return rewriter.scalar(ElementType::Int64, value); };
  Value* shape = rewriter.emit("Shape", {x});
  const auto positions = [&](double axis) {
    return rewriter.emit("Range", {number(0), rewriter.emit("Gather", {shape, number(axis)}), number(1)});
  };
  Value* diagonal = emit_with_axes(rewriter, "Unsqueeze", positions(-2), {1}, axes_as_input);
  if (node.input(1)) diagonal = rewriter.emit("Add", {diagonal, node.input(1)});
  Value* dropped = rewriter.emit(node.int_or("upper", 1) != 0 ? "Less" : "Greater", {positions(-1), diagonal});
  if (x->type() == ElementType::Bool)
    return rewriter.replace(node.output(), rewriter.emit("And", {rewriter.emit("Not", {dropped}), x}));
  return rewriter.replace(node.output(), rewriter.emit("Where", {dropped, rewriter.scalar(x->type(), 0), x}));
}

bool select_extreme(Node& node, Rewriter& rewriter) {
  if (!is_integer(node.output()->type())) return false;
  Value* best = node.input(0);
  for (Value* other : std::span(node.inputs()).subspan(1)) {
    best = rewriter.emit("Where", {rewriter.emit(node.is("Min") ? "Less" : "Greater", {other, best}), other, best});
  }
  return rewriter.replace(node.output(), best);
}

bool give_resize_all_inputs(Node& node, Rewriter& rewriter) {
  if (node.input(1) && node.input(2)) return false;
  for (const size_t index : {1, 2}) {
    if (!node.input(index))
      rewriter.set_input(node, index, rewriter.constant(Tensor::filled(ElementType::Float, {0}, 0)));
  }
  return true;
}

}  // namespace

Rules older_spellings(int64_t from, int64_t to) {
  Rules rules;
  const auto below = [&](int64_t version, std::vector<std::string> roots, auto apply) {
    if (to < version && from >= version) rules.push_back({"convert-opset", std::move(roots), Exactness::Exact, apply});
  };
  below(15, {"Shape"}, slice_the_shape);
  below(14, {"Reshape"}, drop_allow_zero);
  below(14, {"Trilu"}, select_triangle);
  below(13, {"Resize"}, give_resize_all_inputs);
  below(12, {"Max", "Min"}, select_extreme);
  return rules;
}

}  // namespace onnxsmith
