#include "analysis/demand.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "ops/private_ops.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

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

/// Each query has a result of its own. With a cache, the kernels need as many queries as new keys.
std::optional<InputAxes> attention_axes(const Node& node, int64_t axis) {
  constexpr int64_t queries_in_bias = 2;
  if (axis != 1 || node.input(4)) return std::nullopt;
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

}  // namespace

std::optional<InputAxes> axes_behind(const Node& node, int64_t axis) {
  const auto lacks_shape = [](const Value* value) { return value && !value->facts.shape; };
  if (!node.output() || node.has_used_extra_outputs() || lacks_shape(node.output()) ||
      std::ranges::any_of(node.inputs(), lacks_shape))
    return std::nullopt;
  // A runtime fuses such a node with its DequantizeLinear, and a pick between them would prevent that.
  const auto is_quantized = [](const Value* value) { return value && value->made_by("DequantizeLinear"); };
  if (std::ranges::any_of(node.inputs(), is_quantized)) return std::nullopt;
  const int64_t rank = node.output()->rank();
  if (is_elementwise(node)) return broadcast_axes(node, axis);
  if (node.is("MatMul")) return product_axes(node, axis);
  if (node.is(op::attention)) return attention_axes(node, axis);
  if (node.is_any({op::layer_norm, op::rms_norm, "LayerNormalization", "RMSNormalization"})) {
    const bool is_outside = axis < normalize_axis(node.int_or("axis", -1), rank).value_or(0);
    return is_outside ? broadcast_axes(node, axis) : std::nullopt;
  }
  if (node.kind().starts_with("Reduce") && node.int_or("keepdims", 1) != 0) {
    const auto reduced = reduced_axes(node);
    if (reduced && !std::ranges::contains(*reduced, axis)) return first_only(node, axis);
  }
  if (const auto permutation = node.is("Transpose") ? transpose_permutation(node) : std::nullopt)
    return first_only(node, (*permutation)[axis]);
  return std::nullopt;
}

std::optional<Pick> Pick::of(Node& node) {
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
    int64_t axis;
    size_t uses = 0;
  };
  std::unordered_map<const Value*, Demand> demands;
  std::deque<PartlyRead> work;
  // A node joins once all uses of its result ask for the same positions, so it comes after its readers.
  const auto ask = [&](const Value* value, int64_t axis) {
    Demand& demand = demands.try_emplace(value, axis).first->second;
    if (demand.axis != axis || ++demand.uses < value->uses().size()) return;
    Node* node = value->producer();
    if (!node || node->output() != value || &node->graph() != &pick.node->graph()) return;
    if (auto axes = axes_behind(*node, axis)) work.push_back({node, *std::move(axes)});
  };
  ask(pick.node->input(0), pick.axis);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (size_t next = 0; next < work.size(); ++next) {
    const PartlyRead& reader = work[next];
    for (size_t i = 0; i < reader.inputs.size(); ++i) {
      if (const auto axis = reader.inputs[i]) ask(reader.node->input(i), *axis);
    }
  }
  return {work.rbegin(), work.rend()};
}

}  // namespace onnxsmith
