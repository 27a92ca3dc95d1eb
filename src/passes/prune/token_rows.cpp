#include "passes/prune/token_rows.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "ops/private_ops.h"
#include "ops/traits.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

/// Whether a Transpose leaves the elements of each row in their order.
bool moves_whole_rows(const Node& transpose, const Rows& result) {
  const Dims& shape = *transpose.input(0)->facts.shape;
  const Ints order = transpose_permutation(transpose).value();
  const auto is_long = [&](int64_t axis) { return shape[axis] != 1; };
  return std::ranges::is_sorted(std::span(order).last(result.shape.size()) | std::views::filter(is_long));
}

/// The axes of its first input that a node names.
Ints own_axes(const Node& node) {
  if (node.kind().starts_with("Reduce")) return reduced_axes(node).value();
  if (node.is("Slice")) return {std::from_range, slice_axes(node).value() | std::views::transform(&SliceAxis::axis)};
  const bool has_axis = node.attribute("axis") || node.is_any({"Gather", "Split", "ArgMax", "ArgMin"});
  return has_axis ? normalize_axes(Ints{node.int_or("axis", 0)}, node.input(0)->rank()).value_or(Ints{0}) : Ints{};
}

/// Whether its axes can be spelled for another rank. One of size 1 among those of the tokens will be gone.
bool can_rebuild(const Node& node, const std::optional<Rows>& input, const Rows& result) {
  if (is_layout(node)) return keeps_order(node) || moves_whole_rows(node, result);
  const auto is_in_row = [&](int64_t axis) {
    return input && axis >= node.input(0)->rank() - std::ssize(input->shape);
  };
  if (!std::ranges::all_of(own_axes(node), is_in_row)) return false;
  const auto is_fixed = [](const SliceAxis& cut) { return cut.start.is_constant() && cut.end.is_constant(); };
  if (node.is("Slice")) return std::ranges::all_of(slice_axes(node).value(), is_fixed);
  return !is_plain_attention(node) && !node.is(op::rotary) &&
         (!node.is_any({"MatMul", "Gemm"}) || is_weighted_product(node));
}

}  // namespace

std::optional<Rows> Rows::of(const Value& value, const Tokens& tokens) {
  const Dims& shape = *value.facts.shape;
  const auto& [samples, positions] = tokens;
  const bool is_by_position = samples.extent != 1 && positions.stride == samples.stride * samples.extent;
  const Step& inner = is_by_position ? samples : positions;
  const auto place = Place::of(inner, shape);
  if (!place || place->stride != 1 || product(shape) != samples.extent * positions.extent * inner.stride ||
      (!is_by_position && samples.extent != 1 && samples.stride != positions.stride * positions.extent))
    return std::nullopt;
  const auto row = constants(std::span(shape).subspan(place->axis + 1));
  return row && !std::ranges::contains(*row, 0) ? std::optional(Rows{*row, is_by_position}) : std::nullopt;
}

std::optional<RowWork> RowWork::of(const Node& node, const TokenDemand& demand) {
  RowWork work;
  std::optional<std::vector<TokenOperand>> operands;
  for (const Value* result : node.outputs()) {
    auto& layout = work.results.emplace_back();
    if (!result || result->uses().empty()) continue;
    if (!demand.sparse.contains(result)) return std::nullopt;
    layout = Rows::of(*result, demand.sparse.at(result));
    const auto own = operands_behind(*result, demand.sparse.at(result));
    if (!layout || !own || (operands && (*operands)[0].tokens != (*own)[0].tokens)) return std::nullopt;
    operands = own;
  }
  if (!operands) return std::nullopt;
  for (auto&& [input, operand] : std::views::zip(node.inputs(), *operands)) {
    const auto& layout = work.inputs.emplace_back(operand.tokens ? Rows::of(*input, *operand.tokens) : std::nullopt);
    if (input && !layout && !(operand.is_shared && input->facts.static_shape())) return std::nullopt;
  }
  const bool has_rows = std::ranges::any_of(work.inputs, &std::optional<Rows>::has_value);
  return has_rows && can_rebuild(node, work.inputs[0], work.result()) ? std::optional(work) : std::nullopt;
}

const Rows& RowWork::result() const { return std::ranges::find_if(results, &std::optional<Rows>::has_value)->value(); }

Value* TokenRows::reshape(Value* x, const Dims& shape) {
  LayoutEmitter layout(rewriter_, {});
  layout.nothing_is_empty = true;
  Value* result = layout.reshape(x, shape);
  has_failed_ = has_failed_ || !result;
  return result ? result : x;
}

Value* TokenRows::swap_tokens(Value* x, const Rows& rows) {
  if (!rows.is_by_position || has_failed_) return x;
  Ints order(rows.shape.size() + 2);
  std::ranges::iota(order, 0);
  std::swap(order[0], order[1]);
  return Builder(rewriter_).transpose(x, order);
}

Value* TokenRows::packed(Value* value, const Rows& rows) {
  if (packed_.contains(value)) return packed_.at(value);
  Dims shape = rows.is_by_position ? Dims{batch_[1], batch_[0]} : batch_;
  shape.append_range(rows.shape);
  return packed_[value] = kept_.pack(swap_tokens(reshape(value, shape), rows));
}

Value* TokenRows::padded(Value* value, const Rows& rows) {
  if (padded_.contains(value)) return padded_.at(value);
  Value* result = reshape(swap_tokens(kept_.unpack(packed(value, rows)), rows), *value->facts.shape);
  return padded_[value] = result;
}

void TokenRows::rebuild(const Node& node, const RowWork& work, Copies& copies) {
  const Rows& row = work.result();
  Values inputs = node.inputs();
  for (auto&& [input, layout] : std::views::zip(inputs, work.inputs)) {
    if (layout) {
      input = packed(input, *layout);
    } else if (input && is_elementwise(node) && input->rank() > std::ssize(row.shape)) {
      input = reshape(input, Dims(std::from_range, std::span(*input->facts.shape).last(row.shape.size())));
    }
  }
  // Axes counted from the end mean the same at the new rank.
  const int64_t rank = node.input(0)->rank();
  const auto from_end = [&](int64_t axis) { return axis < 0 ? axis : axis - rank; };
  Attributes attributes = node.attributes;
  for (Attribute& each : attributes) {
    if (each.name == "axis") each = Attribute::of_int("axis", from_end(node.int_or("axis", 0)));
    if (each.name == "axes")
      each = Attribute::of_ints("axes", Ints(std::from_range, node.ints_or("axes") | std::views::transform(from_end)));
  }
  if (node.kind().starts_with("Reduce") && node.input(1))
    inputs[1] = rewriter_.ints(Ints(std::from_range, reduced_axes(node).value() | std::views::transform(from_end)));
  if (node.is("Expand")) inputs[1] = rewriter_.ints(row.shape);
  if (node.is("Slice")) {
    auto cuts = slice_axes(node).value();
    for (SliceAxis& cut : cuts) cut.axis += inputs[0]->rank() - rank;
    packed_[node.output()] = emit_slice(rewriter_, inputs[0], cuts);
  } else if (is_layout(node)) {
    Ints target{0};
    target.append_range(row.shape);
    packed_[node.output()] = Builder(rewriter_).reshape(inputs[0], target);
  } else {
    const Values results = copies.emit(rewriter_, node, inputs, attributes);
    for (size_t i = 0; i < results.size(); ++i) packed_[node.output(i)] = results[i];
  }
}

}  // namespace onnxsmith
