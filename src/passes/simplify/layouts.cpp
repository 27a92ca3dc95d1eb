#include <algorithm>

#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

bool keeps_order(const Node* node) {
  return node && (node->is("Reshape") || node->is("Squeeze") || node->is("Unsqueeze") || node->is("Flatten"));
}

/// The axes of `to` that are new, if it is `from` with axes of size 1 put in.
std::optional<Ints> inserted_axes(const Dims& from, const Dims& to) {
  Ints axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    if (matched < from.size() && from[matched] == to[axis]) {
      ++matched;
    } else if (to[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == from.size() ? std::optional(axes) : std::nullopt;
}

/// Whether a Reshape's target would mean the same on `source`: a size that may be 0 must copy its like.
bool target_ignores_input(const Node& reshape, const Dims& source) {
  if (reshape.int_or("allowzero", 0) != 0) return true;
  const auto& target = reshape.input(1)->facts.contents;
  for (size_t axis = 0; target && axis < target->size(); ++axis) {
    const Dim size = (*target)[axis];
    if (size != -1 && size.lowest() < 1 && (axis >= source.size() || source[axis] != size)) return false;
  }
  return target.has_value();
}

bool merge_reshapes(Node& node, Rewriter& rewriter) {
  constexpr int64_t axes_as_input = 13;
  if (!keeps_order(node.input(0)->producer())) return false;
  Value* source = node.input(0)->producer()->input(0);
  if (same_shape(source, node.output())) return rewriter.replace(node.output(), source);
  if (!node.input(0)->only_reader()) return false;
  const Dims from = source->facts.shape.value_or(Dims{});
  if (const auto& to = node.output()->facts.shape) {
    if (const auto axes = source->facts.shape ? inserted_axes(from, *to) : std::nullopt) {
      return rewriter.replace(node.output(), emit_with_axes(rewriter, "Unsqueeze", source, *axes, axes_as_input));
    }
    if (const auto axes = inserted_axes(*to, from); axes && !axes->empty()) {
      return rewriter.replace(node.output(), emit_with_axes(rewriter, "Squeeze", source, *axes, axes_as_input));
    }
    if (const auto target = constant_reshape_target(from, *to, inferred_axis(node))) {
      return rewriter.replace(node.output(), rewriter.emit("Reshape", {source, rewriter.ints(*target)}));
    }
  }
  return node.is("Reshape") && target_ignores_input(node, from) && rewriter.set_input(node, 0, source);
}

bool merge_transposes(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->made_by("Transpose");
  const auto first = inner ? transpose_permutation(*inner) : std::nullopt;
  auto permutation = transpose_permutation(node);
  if (!first || !permutation || first->size() != permutation->size()) return false;
  for (int64_t& axis : *permutation) axis = (*first)[axis];
  return rewriter.replace(node.output(),
                          rewriter.emit("Transpose", inner->inputs(), {Attribute::of_ints("perm", *permutation)}));
}

}  // namespace

Rules layout_rules() {
  return {
      {"merge-reshapes", {"Flatten", "Reshape", "Squeeze", "Unsqueeze"}, Exactness::Exact, merge_reshapes},
      {"merge-transposes", {"Transpose"}, Exactness::Exact, merge_transposes},
  };
}

}  // namespace onnxsmith
