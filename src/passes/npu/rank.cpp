// Computes on tensors of rank 4 between Reshapes, which then cancel between neighbours.

#include <algorithm>
#include <ranges>

#include "analysis/views.h"
#include "ops/operands.h"
#include "ops/traits.h"
#include "passes/npu/npu.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

bool is_high(const Value* value) { return value && value->rank() > npu_rank; }

Attributes with_axis(const Node& node, int64_t axis) {
  Attributes attributes = node.attributes;
  std::erase_if(attributes, [](const Attribute& each) { return each.name == "axis"; });
  attributes.push_back(Attribute::of_int("axis", axis));
  return attributes;
}

/// With one output, and a gain and a bias that span no more than the normalised axes.
bool is_plain_norm(const Node& norm) {
  const int64_t rank = norm.input(0)->rank();
  const auto axis = normalize_axis(norm.int_or("axis", -1), rank);
  const auto fits = [&](const Value* each) { return !each || (each->facts.shape && each->rank() <= rank - *axis); };
  return axis && norm.outputs().size() == 1 && fits(norm.input(1)) && fits(norm.input(2));
}

/// Operands that broadcast, with fewer axes.
struct Merged {
  /// Those of the operands, and last what they broadcast to.
  std::vector<Dims> shapes;
  /// Where each of the axes that the node works along is now.
  Ints worked_axes;

  bool can_merge(int64_t axis) const {
    const Dims& all = shapes.back();
    const auto works = [&](int64_t each) { return std::ranges::contains(worked_axes, each); };
    if ((all[axis] == 1 && !works(axis)) || (all[axis + 1] == 1 && !works(axis + 1))) return true;
    return !works(axis) && !works(axis + 1) && std::ranges::all_of(shapes, [&](const Dims& shape) {
      return shape[axis] * shape[axis + 1] == 1 || (shape[axis] == all[axis] && shape[axis + 1] == all[axis + 1]);
    });
  }

  void merge(int64_t axis) {
    for (Dims& shape : shapes) {
      shape[axis] = shape[axis] * shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    }
    for (int64_t& each : worked_axes) each -= each > axis ? 1 : 0;
  }
};

/// Merges the shortest neighbours first, since the NPU also limits lengths.
std::optional<Merged> merge_axes(const Values& operands, const Dims& all, Ints worked_axes, const NpuLimits& limits) {
  Merged merged{{}, std::move(worked_axes)};
  for (const Value* operand : operands) {
    if (!operand || !operand->facts.shape || operand->rank() > std::ssize(all)) return std::nullopt;
    merged.shapes.emplace_back(all.size() - operand->rank(), 1).append_range(*operand->facts.shape);
  }
  merged.shapes.push_back(all);
  while (merged.shapes.back().size() > npu_rank) {
    const Dims& shape = merged.shapes.back();
    auto axes = std::views::iota(int64_t{0}, std::ssize(shape) - 1) |
                std::views::filter([&](int64_t axis) { return merged.can_merge(axis); }) | std::ranges::to<Ints>();
    if (axes.empty()) return std::nullopt;
    merged.merge(std::ranges::min(axes, {}, [&](int64_t axis) {
      return shape[axis] == 1 || shape[axis + 1] == 1 ? 0 : limits.largest(shape[axis] * shape[axis + 1]);
    }));
  }
  return merged;
}

/// The axes of its first input that a node works along. Empty for a node that cannot have its other axes merged.
std::optional<Ints> worked_axes_of(const Node& node, int64_t rank) {
  const auto one = [&](int64_t fallback) { return normalize_axes(Ints{node.int_or("axis", fallback)}, rank); };
  const auto from = [&](int64_t first) { return std::views::iota(first, rank) | std::ranges::to<Ints>(); };
  if (is_elementwise(node) || node.is("Expand")) return Ints{};
  if (node.is("Concat") || node.is("Split") || node.is("Gather")) return one(0);
  if (node.is("Softmax") || node.is("LogSoftmax")) return one(-1);
  if (node.kind().starts_with("Reduce")) return reduced_axes(node);
  if (node.is("MatMul") && node.input(0)->rank() > 1 && node.input(1)->rank() > 1) return from(rank - 2);
  if (node.is("LayerNormalization")) return is_plain_norm(node) ? from(one(-1).value()[0]) : std::optional<Ints>();
  return (node.is("Slice") ? slice_axes(node) : std::nullopt).transform([](const auto& cuts) {
    return cuts | std::views::transform(&SliceAxis::axis) | std::ranges::to<Ints>();
  });
}

Values emit_on_merged(const Node& node, const Values& inputs, const Merged& merged, Rewriter& rewriter) {
  constexpr int64_t all_take_axes = 18;
  const Ints& axes = merged.worked_axes;
  if (node.is("Expand")) return {emitter_at(node, rewriter).expand(inputs[0], merged.shapes.back())};
  if (node.kind().starts_with("Reduce") && !axes.empty())
    return {
        emit_with_axes(rewriter, node.kind(), inputs[0], axes, node.is("ReduceSum") ? sum_takes_axes : all_take_axes)};
  if (node.is("Slice")) {
    auto cuts = slice_axes(node).value();
    for (size_t i = 0; i < cuts.size(); ++i) cuts[i].axis = axes[i];
    return {emit_slice(rewriter, inputs[0], cuts)};
  }
  const Attributes attributes = axes.empty() || node.is("MatMul") ? node.attributes : with_axis(node, axes[0]);
  return rewriter.emit_node(node.kind(), inputs, attributes, node.outputs().size()).outputs();
}

bool merge_node_axes(Node& node, Rewriter& rewriter, const NpuLimits& limits) {
  const auto has_shape = [](const Value* value) { return value && value->facts.shape; };
  if (!has_shape(node.input(0)) || !std::ranges::all_of(node.outputs(), has_shape)) return false;
  if (!is_high(node.input(0)) && !is_high(node.output())) return false;
  const bool broadcasts = is_elementwise(node) || node.is("Expand") || node.is("MatMul");
  const Dims& all = *(broadcasts ? node.output() : node.input(0))->facts.shape;
  Values operands = (broadcasts && !node.is("Expand")) || node.is("Concat") ? node.inputs() : Values{node.input(0)};
  if (node.is("Clip")) operands.resize(1);
  const auto worked_axes = worked_axes_of(node, std::ssize(all));
  const auto merged = worked_axes ? merge_axes(operands, all, *worked_axes, limits) : std::nullopt;
  if (!merged) return false;

  LayoutEmitter emitter = emitter_at(node, rewriter);
  Values inputs = node.inputs();
  for (size_t i = 0; i < operands.size(); ++i) {
    Dims shape = merged->shapes[i];
    while (std::ssize(shape) > operands[i]->rank() && shape[0] == 1) shape.erase(shape.begin());
    inputs[i] = emitter.reshape(operands[i], shape);
    if (inputs[i] == nullptr) return false;
  }
  if (node.is("Gather") && node.input(1)->rank() > 1) {
    inputs[1] = emitter.reshape(node.input(1), {product(*node.input(1)->facts.shape)});
    if (inputs[1] == nullptr) return false;
  }
  if (inputs == node.inputs() && all.size() <= npu_rank) return false;
  Values results = emit_on_merged(node, inputs, *merged, rewriter);
  for (size_t i = 0; i < results.size(); ++i) results[i] = emitter.reshape(results[i], *node.output(i)->facts.shape);
  return !std::ranges::contains(results, nullptr) && rewriter.replace(node, results);
}

/// Queries, keys and values that come out of one product have an axis of their own, which can be the outer part of
/// another. That needs one Transpose for all, where merging the other axes would need two.
bool split_within_axis(Node& split, Rewriter& rewriter, const NpuLimits& limits) {
  const auto axis = normalize_axis(split.int_or("axis", 0), split.input(0)->rank());
  const auto count = std::ssize(split.outputs());
  const auto is_single = [&](const Value* piece) {
    return piece && piece->facts.shape && (*piece->facts.shape)[*axis] == 1;
  };
  if (split.input(0)->rank() != npu_rank + 1 || !axis || !std::ranges::all_of(split.outputs(), is_single)) return false;
  Traced traced = trace(split.input(0), rewriter.relations());
  const Steps outer = traced.view.axes[*axis];
  traced.view.axes.erase(traced.view.axes.begin() + *axis);
  const auto inner = std::ranges::find_if(traced.view.axes, [&](const Steps& steps) {
    return outer.size() == 1 && !steps.empty() && steps[0].extent * steps[0].stride == outer[0].stride;
  });
  if (inner == traced.view.axes.end()) return false;
  const int64_t within = inner - traced.view.axes.begin();
  const int64_t length = extent_of(*inner).constant().value_or(0);
  (*inner)[0].extent = (*inner)[0].extent * count;
  const auto spelling = spelling_onto(traced.view, traced.source_count());
  const auto shortest = shortest_spelling(traced.view, traced.source_count());
  if (length == 0 || !spelling || !shortest) return false;
  // A mere swap of rows and columns is one that the compiler absorbs.
  const bool is_swap = shortest->before.size() < npu_rank && !limits.broken_by(*spelling).empty();
  LayoutEmitter emitter = emitter_at(split, rewriter);
  Value* whole = emitter.spell(
      traced.source, is_swap ? spelling_from(traced.view, *traced.source->facts.shape).value_or(*shortest) : *spelling,
      traced.view.shape());
  if (whole == nullptr) return false;
  Values pieces =
      rewriter
          .emit_node("Split", {whole, rewriter.ints(Ints(count, length))}, {Attribute::of_int("axis", within)}, count)
          .outputs();
  for (Value*& piece : pieces) piece = emitter.reshape(piece, *split.output()->facts.shape);
  return !std::ranges::contains(pieces, nullptr) && rewriter.replace(split, pieces);
}

bool skip_inner_reshape(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->producer();
  if (!inner || !keeps_order(*inner) || !node.output()->facts.shape) return false;
  Value* result = emitter_at(*inner, rewriter).reshape(inner->input(0), *node.output()->facts.shape);
  return result && rewriter.replace(node.output(), result);
}

/// The compiler can bring an image's channels to the end, but not those of one long row of its pixels.
bool normalize_as_image(Node& norm, Rewriter& rewriter, const NpuLimits& limits) {
  Value* x = norm.input(0);
  const Node* reader = only_data_reader(norm.output());
  if (x->rank() != 3 || !is_plain_norm(norm) || normalize_axis(norm.int_or("axis", -1), 3) != 2 || !reader ||
      !keeps_order(*reader) || limits.largest((*x->facts.shape)[1]) <= limits.chip.longest_axis)
    return false;
  const Traced traced = trace(x, rewriter.relations());
  if (traced.source->rank() != npu_rank || (*traced.source->facts.shape)[1] != x->facts.shape->back() ||
      View::contiguous(*traced.source->facts.shape).transposed(channels_last).reshaped(*x->facts.shape) != traced.view)
    return false;
  LayoutEmitter emitter = emitter_at(norm, rewriter);
  Value* image =
      rewriter.emit(norm.kind(), {emitter.transpose(traced.source, channels_last), norm.input(1), norm.input(2)},
                    with_axis(norm, -1));
  Value* result = emitter.reshape(image, *x->facts.shape);
  return result && rewriter.replace(norm.output(), result);
}

}  // namespace

Rules npu_rank_rules(const NpuLimits& limits) {
  const auto rule = [&](const char* name, std::vector<std::string> roots, auto apply) {
    return Rule{name, std::move(roots), Exactness::Exact,
                [&limits, apply](Node& node, Rewriter& rewriter) { return apply(node, rewriter, limits); }};
  };
  return {rule("reduce-rank", {"Split"}, split_within_axis),
          rule("reduce-rank", {}, merge_node_axes),
          {"reduce-rank", {"Flatten", "Reshape", "Squeeze", "Unsqueeze"}, Exactness::Exact, skip_inner_reshape},
          rule(fit_transposes_rule, {"LayerNormalization"}, normalize_as_image)};
}

Rule high_transpose_rule(const NpuLimits& limits) {
  return {"reduce-rank", {"Transpose"}, Exactness::Exact, [&limits](Node& node, Rewriter& rewriter) {
            Value* fitted = is_high(node.input(0)) ? emit_fitted_transpose(node, rewriter, limits, true) : nullptr;
            return fitted && rewriter.replace(node.output(), fitted);
          }};
}

}  // namespace onnxsmith
