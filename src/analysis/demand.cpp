#include "analysis/demand.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "analysis/views.h"
#include "ops/private_ops.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

using InputAxes = std::vector<std::optional<int64_t>>;

/// For inputs that broadcast to the result.
std::optional<InputAxes> broadcast_axes(const Node& node, int64_t axis) {
  const Value* result = node.output();
  InputAxes axes;
  for (const Value* input : node.inputs()) {
    const int64_t own = input ? axis - (result->rank() - input->rank()) : -1;
    const Dim extent = own < 0 ? Dim(1) : (*input->facts.shape)[own];
    if (extent != 1 && extent != (*result->facts.shape)[axis]) return std::nullopt;
    axes.push_back(extent == 1 ? std::nullopt : std::optional(own));
  }
  return axes;
}

InputAxes first_only(const Node& node, int64_t axis) {
  InputAxes axes(node.inputs().size());
  axes[0] = axis;
  return axes;
}

std::optional<InputAxes> product_axes(const Node& node, int64_t axis) {
  const int64_t rows = node.output()->rank() - 2;
  if (node.input(0)->rank() < 2 || node.input(1)->rank() < 2 || axis > rows) return std::nullopt;
  return axis == rows ? first_only(node, node.input(0)->rank() - 2) : broadcast_axes(node, axis);
}

std::optional<InputAxes> gemm_axes(const Node& node, int64_t axis) {
  const Value* addend = node.input(2);
  const bool adds_rows = addend && addend->rank() == 2 && (*addend->facts.shape)[0] != 1;
  if (axis != 0 || node.int_or("transA", 0) != 0 || adds_rows) return std::nullopt;
  return first_only(node, axis);
}

/// For a node that works along the axes `own` of its first input, and keeps them or drops them.
std::optional<InputAxes> axes_beside(const Node& node, int64_t axis, const std::optional<Ints>& own, bool keeps) {
  if (!own) return std::nullopt;
  for (const int64_t each : *own) {
    if (keeps && each == axis) return std::nullopt;
    if (!keeps && each <= axis) ++axis;
  }
  return node.is("Concat") ? InputAxes(node.inputs().size(), axis) : first_only(node, axis);
}

/// Each query has a result of its own. With a cache, the kernels need as many queries as new keys.
std::optional<InputAxes> attention_axes(const Node& node, int64_t axis) {
  constexpr int64_t queries_in_bias = 2;
  if (axis != node.output()->rank() - 2 || node.input(4) || node.has_used_extra_outputs()) return std::nullopt;
  InputAxes axes = first_only(node, axis);
  const Dim in_bias = node.input(3) ? (*node.input(3)->facts.shape)[queries_in_bias] : Dim(1);
  if (in_bias == 1) return axes;
  axes[3] = queries_in_bias;
  return in_bias == (*node.output()->facts.shape)[axis] ? std::optional(axes) : std::nullopt;
}

/// Copying most of the positions would cost more than skipping the rest gains, and fused kernels need at least one.
bool picks_few(const SliceAxis& cut, Dim extent, Dim length) {
  constexpr int64_t few = 16;
  const auto start = cut.start.constant();
  const auto end = cut.end.constant();
  if (!start || !end) return false;
  if (extent.is_constant()) return length.lowest() >= 1 && length.highest() <= extent.lowest() / 2;
  const bool is_prefix = *start == 0 && *end >= 1 && *end <= few;
  const bool is_suffix = *start < 0 && *start >= -few && *end >= INT32_MAX;
  return cut.step == 1 && (is_prefix || is_suffix);
}

std::optional<InputAxes> axes_behind(const Node& node, int64_t axis) {
  const int64_t rank = node.input(0)->rank();
  const auto own_axis = [&] { return normalize_axes(Ints{node.int_or("axis", 0)}, rank); };
  if (is_elementwise(node) || (node.is(op::rotary) && axis < 2)) return broadcast_axes(node, axis);
  if (const int64_t own = axis - (node.output()->rank() - rank); node.is("Expand") && own >= 0)
    return first_only(node, own);
  if (node.is("MatMul")) return product_axes(node, axis);
  if (node.is("com.microsoft::MatMulNBits")) return axes_beside(node, axis, Ints{rank - 1}, true);
  if (node.is("Gemm")) return gemm_axes(node, axis);
  if (is_plain_attention(node)) return attention_axes(node, axis);
  if (node.is_any({op::layer_norm, op::rms_norm, "LayerNormalization", "RMSNormalization", "Softmax", "LogSoftmax"})) {
    // Before opset 13, a softmax also spans all axes from its own on, which is 1 by default.
    const int64_t first = node.int_or("axis", node.kind().ends_with("Softmax") ? 1 : -1);
    return axis < normalize_axis(first, rank).value_or(0) ? broadcast_axes(node, axis) : std::nullopt;
  }
  if (node.kind().starts_with("Reduce"))
    return axes_beside(node, axis, reduced_axes(node), node.int_or("keepdims", 1) != 0);
  if (node.is_any({"ArgMax", "ArgMin"})) return axes_beside(node, axis, own_axis(), node.int_or("keepdims", 1) != 0);
  if (node.is_any({"Concat", "Split"})) return axes_beside(node, axis, own_axis(), true);
  if (node.is("Gather") && node.input(1)->rank() <= 1)
    return axes_beside(node, axis, own_axis(), node.input(1)->rank() == 1);
  if (const auto cuts = node.is("Slice") ? slice_axes(node) : std::nullopt)
    return std::ranges::contains(*cuts, axis, &SliceAxis::axis) ? std::nullopt : std::optional(first_only(node, axis));
  if (const auto permutation = node.is("Transpose") ? transpose_permutation(node) : std::nullopt)
    return first_only(node, (*permutation)[axis]);
  return std::nullopt;
}

}  // namespace

bool is_plain_attention(const Node& node) {
  if (!node.is("Attention")) return node.is(op::attention);
  const auto has_rank = [](const Value* x) { return x && x->rank() >= 3; };
  // Some releases cap the scores after masking, which lets the hidden keys show.
  if (node.int_or("is_causal", 0) != 0 || node.float_or("softcap", 0) != 0 || node.inputs().size() > 4 ||
      !has_rank(node.output()) || !std::ranges::all_of(node.inputs(), has_rank))
    return false;
  const Value* mask = node.input(3);
  return !mask || (mask->rank() == 4 && (is_float(mask->type()) || mask->type() == ElementType::Bool) &&
                   mask->facts.shape->back() == node.input(1)->facts.shape->end()[-2]);
}

Step step_along(const Dims& shape, int64_t axis) { return {shape[axis], product(std::span(shape).subspan(axis + 1))}; }

std::optional<Place> Place::of(const Step& step, const Dims& shape) {
  // A single position is on no axis in particular.
  if (step.extent == 0 || step.extent == 1) return std::nullopt;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Dim below = step_along(shape, axis).stride;
    const auto stride = below == 0 ? std::nullopt : exact_div(step.stride, below);
    if (stride && *stride != 0 && exact_div(shape[axis], *stride * step.extent)) return Place{axis, *stride};
  }
  return std::nullopt;
}

std::optional<InputSteps> steps_behind(const Value& result, const Step& positions) {
  const Node* node = result.producer();
  const auto lacks_shape = [](const Value* value) { return value && !value->facts.shape; };
  if (!node || !node->input(0) || lacks_shape(&result) || std::ranges::any_of(node->inputs(), lacks_shape) ||
      !node->output() || (!node->is("Split") && (node->output() != &result || node->has_used_extra_outputs())))
    return std::nullopt;
  // A runtime fuses such a node with its DequantizeLinear, and a pick between them would prevent that.
  const auto is_quantized = [](const Value* value) { return value && value->made_by("DequantizeLinear"); };
  const auto place = Place::of(positions, *result.facts.shape);
  if (!place || std::ranges::any_of(node->inputs(), is_quantized)) return std::nullopt;
  InputSteps steps(node->inputs().size());
  if (keeps_order(*node)) {
    steps[0] = positions;
    return Place::of(positions, *node->input(0)->facts.shape) ? std::optional(steps) : std::nullopt;
  }
  const auto axes = axes_behind(*node, place->axis);
  if (!axes) return std::nullopt;
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto axis = (*axes)[i];
    if (!axis) continue;
    const Step along = step_along(*node->input(i)->facts.shape, *axis);
    if (along.extent != (*result.facts.shape)[place->axis]) return std::nullopt;
    steps[i] = {positions.extent, place->stride * along.stride};
  }
  return steps;
}

std::optional<Pick> Pick::of(const Node& node) {
  if (!node.is_any({"Gather", "Slice"}) || !node.input(0)->facts.shape || !node.output()->facts.shape)
    return std::nullopt;
  const Dims& shape = *node.input(0)->facts.shape;
  if (node.is("Gather")) {
    const auto axis = normalize_axis(node.int_or("axis", 0), std::ssize(shape));
    const auto index = constant_ints(node.input(1));
    if (!axis || !index || index->size() != 1 || shape[*axis].highest() <= 1) return std::nullopt;
    return Pick{&node, *axis};
  }
  const auto cuts = slice_axes(node);
  if (!cuts || cuts->size() != 1) return std::nullopt;
  const SliceAxis& cut = cuts->front();
  const bool is_few = picks_few(cut, shape[cut.axis], (*node.output()->facts.shape)[cut.axis]);
  return is_few ? std::optional(Pick{&node, cut.axis, cut}) : std::nullopt;
}

std::vector<PartlyRead> work_behind(const Pick& pick) {
  struct Demand {
    Step positions;
    size_t uses = 0;
  };
  std::unordered_map<const Value*, Demand> demands;
  std::deque<PartlyRead> work;
  // A node joins once all uses of its results ask for the same positions, so it comes after its readers.
  const auto ask = [&](const Value* value, const Step& positions) {
    Demand& demand = demands.try_emplace(value, positions).first->second;
    if (demand.positions != positions || ++demand.uses < value->uses().size()) return;
    Node* node = value->producer();
    const auto steps = node && &node->graph() == &pick.node->graph() ? steps_behind(*value, positions) : std::nullopt;
    const auto agrees = [&](const Value* result) {
      if (!result || result == value || result->uses().empty()) return true;
      const auto other = demands.find(result);
      return other != demands.end() && other->second.uses == result->uses().size() &&
             steps_behind(*result, other->second.positions) == steps;
    };
    if (steps && std::ranges::all_of(node->outputs(), agrees)) work.push_back({node, positions, *steps});
  };
  ask(pick.node->input(0), step_along(*pick.node->input(0)->facts.shape, pick.axis));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (size_t next = 0; next < work.size(); ++next) {
    const PartlyRead& reader = work[next];
    for (size_t i = 0; i < reader.inputs.size(); ++i) {
      if (const auto positions = reader.inputs[i]) ask(reader.node->input(i), *positions);
    }
  }
  return {work.rbegin(), work.rend()};
}

}  // namespace onnxsmith
