// Spellings that mean the same in both opsets, for steps that no adapter of one node can take.

#include <algorithm>
#include <numeric>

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
  const auto is_size = [&](Dim each) { return each != 0 && (each == -1 || rewriter.relations().is_nonnegative(each)); };
  if (!node.attribute("allowzero") ||
      (node.int_or("allowzero", 0) != 0 && !(target && std::ranges::all_of(*target, is_size))))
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

/// Only opset 18 and later split unevenly by a count, and there the runtime cannot split an empty axis.
bool list_split_sizes(Node& node, Rewriter& rewriter) {
  const auto axis = normalize_axis(node.int_or("axis", 0), node.input(0)->rank());
  const auto extent = axis ? (*node.input(0)->facts.shape)[*axis].constant() : std::nullopt;
  const auto count = std::ssize(node.outputs());
  if (!extent || node.input(1) || node.attribute("split") || (*extent > 0 && *extent % count == 0) ||
      std::ranges::contains(node.outputs(), nullptr))
    return false;
  Ints sizes(count, (*extent + count - 1) / count);
  sizes.back() = *extent - sizes[0] * (count - 1);
  if (sizes.back() < 0) return false;
  Attributes attributes{Attribute::of_int("axis", *axis)};
  if (rewriter.opset() < axes_as_input) attributes.push_back(Attribute::of_ints("split", sizes));
  const Values inputs{node.input(0), rewriter.opset() < axes_as_input ? nullptr : rewriter.ints(sizes)};
  return rewriter.replace(node, rewriter.emit_node("Split", inputs, attributes, count).outputs());
}

/// Before opset 13, Softmax and its kin ran over all axes from `axis` on. On the last axis both meanings agree.
bool use_last_axis(Node& node, Rewriter& rewriter) {
  const int64_t last = node.input(0)->rank() - 1;
  const bool flattens = rewriter.opset() < 13;
  const int64_t given = node.int_or("axis", flattens ? 1 : -1);
  const auto axis = normalize_axis(given, last + 1);
  if (axis == last || (!axis && !flattens)) return false;
  const auto along = [&](Value* x, int64_t at) {
    return rewriter.emit(node.kind(), {x}, {Attribute::of_int("axis", at)});
  };
  if (flattens) {
    Value* rows = along(rewriter.emit("Flatten", node.inputs(), {Attribute::of_int("axis", axis.value_or(given))}), 1);
    return rewriter.replace(node.output(), rewriter.emit("Reshape", {rows, rewriter.emit("Shape", node.inputs())}));
  }
  Ints order(last + 1);
  std::ranges::iota(order, 0);
  std::swap(order[*axis], order[last]);
  const auto swapped = [&](Value* x) { return rewriter.emit("Transpose", {x}, {Attribute::of_ints("perm", order)}); };
  return rewriter.replace(node.output(), swapped(along(swapped(node.input(0)), last)));
}

}  // namespace

Rules portable_spellings(int64_t from, int64_t to) {
  Rules rules;
  const auto below = [&](int64_t version, std::vector<std::string> roots, auto apply) {
    if (to < version && from >= version) rules.push_back({"convert-opset", std::move(roots), Exactness::Exact, apply});
  };
  if ((from < 13) != (to < 13))
    rules.push_back({"convert-opset", {"Hardmax", "LogSoftmax", "Softmax"}, Exactness::Exact, use_last_axis});
  if ((from < 18) != (to < 18)) rules.push_back({"convert-opset", {"Split"}, Exactness::Exact, list_split_sizes});
  below(15, {"Shape"}, slice_the_shape);
  below(14, {"Reshape"}, drop_allow_zero);
  below(14, {"Trilu"}, select_triangle);
  below(13, {"Resize"}, give_resize_all_inputs);
  below(12, {"Max", "Min"}, select_extreme);
  return rules;
}

}  // namespace onnxsmith
