#include "ops/operands.h"

#include <algorithm>
#include <numeric>
#include "tensor/sparse_ops.h"

namespace onnxsmith {
namespace {

Ints first_integers(int64_t count) {
  Ints integers(count);
  std::ranges::iota(integers, 0);
  return integers;
}

std::optional<Dims> dims_operand(const Node& node, std::string_view name, size_t index) {
  if (const Attribute* attribute = node.attribute(name)) return Dims(attribute->ints.begin(), attribute->ints.end());
  return node.input(index) ? node.input(index)->facts.contents : Dims{};
}

}  // namespace

std::optional<Ints> constant_ints(const Value* value) {
  return value && value->facts.contents ? constants(*value->facts.contents) : std::nullopt;
}

std::optional<double> constant_scalar(const Value* value) {
  const Tensor* tensor = value ? value->constant() : nullptr;
  if (!tensor || tensor->count() != 1 || !is_numeric(tensor->type())) return std::nullopt;
  return tensor->doubles()[0];
}

std::optional<Ints> ints_operand(const Node& node, std::string_view name, size_t index) {
  const auto dims = dims_operand(node, name, index);
  return dims ? constants(*dims) : std::nullopt;
}

std::optional<int64_t> normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) return std::nullopt;
  return axis < 0 ? axis + rank : axis;
}

std::optional<Ints> normalize_axes(const std::optional<Ints>& axes, int64_t rank) {
  if (!axes || rank < 0) return std::nullopt;
  Ints normalized;
  for (const int64_t axis : *axes) {
    const auto each = normalize_axis(axis, rank);
    if (!each || std::ranges::contains(normalized, *each)) return std::nullopt;
    normalized.push_back(*each);
  }
  return normalized;
}

std::optional<Ints> transpose_permutation(const Node& transpose) {
  const int64_t rank = transpose.input(0)->rank();
  Ints permutation = first_integers(std::max<int64_t>(rank, 0));
  std::ranges::reverse(permutation);
  if (rank < 0 && !transpose.attribute("perm")) return std::nullopt;
  permutation = transpose.ints_or("perm", permutation);
  if (rank >= 0 && rank != std::ssize(permutation)) return std::nullopt;
  return normalize_axes(permutation, std::ssize(permutation));
}

std::optional<Ints> reduced_axes(const Node& reduce) {
  const int64_t rank = reduce.input(0)->rank();
  auto axes = normalize_axes(ints_operand(reduce, "axes", 1), rank);
  if (!axes) return std::nullopt;
  if (axes->empty() && reduce.int_or("noop_with_empty_axes", 0) == 0) return first_integers(rank);
  std::ranges::sort(*axes);
  return axes;
}

std::optional<std::vector<SliceAxis>> slice_axes(const Node& slice) {
  const auto starts = dims_operand(slice, "starts", 1);
  const auto ends = dims_operand(slice, "ends", 2);
  auto axes = ints_operand(slice, "axes", 3);
  auto steps = ints_operand(slice, "steps", 4);
  if (!starts || !ends || !axes || !steps) return std::nullopt;
  const size_t count = starts->size();
  if (axes->empty()) axes = first_integers(std::ssize(*starts));
  if (steps->empty()) steps->resize(count, 1);
  axes = normalize_axes(axes, slice.input(0)->rank());
  if (!axes || axes->size() != count || ends->size() != count || steps->size() != count) return std::nullopt;
  std::vector<SliceAxis> result;
  for (size_t i = 0; i < count; ++i) {
    if ((*steps)[i] == 0 || (*steps)[i] == INT64_MIN) return std::nullopt;
    result.push_back({(*axes)[i], (*starts)[i], (*ends)[i], (*steps)[i]});
  }
  return result;
}

std::optional<Dims> pad_amounts(const Node& pad) {
  const int64_t rank = pad.input(0)->rank();
  const auto given = dims_operand(pad, "pads", 1);
  auto axes = normalize_axes(ints_operand(pad, "axes", 3), rank);
  if (!given || !axes) return std::nullopt;
  if (!pad.input(3)) axes = first_integers(rank);
  if (given->size() != 2 * axes->size()) return std::nullopt;
  Dims amounts(2 * rank, 0);
  for (size_t i = 0; i < axes->size(); ++i) {
    amounts[(*axes)[i]] = (*given)[i];
    amounts[(*axes)[i] + rank] = (*given)[i + axes->size()];
  }
  return amounts;
}

std::optional<Tensor> constant_node_tensor(const Node& constant) {
  using Type = Attribute::Type;
  if (constant.attributes.size() != 1 || !constant.attributes[0].reference.empty()) return std::nullopt;
  const Attribute& value = constant.attributes[0];
  const auto dims = [&](Type scalar, const auto& list) {
    return value.type == scalar ? Ints{} : Ints{std::ssize(list)};
  };
  if (value.type == Type::Tensor && !value.tensors.empty()) return value.tensors[0].tensor;
  if (value.type == Type::Sparse && !value.sparse.empty() && is_numeric(value.sparse[0].values.tensor.type()))
    return densified(value.sparse[0].values.tensor, value.sparse[0].indices.tensor, value.sparse[0].dims);
  if (value.type == Type::Int || value.type == Type::Ints) {
    return Tensor::from_integers(ElementType::Int64, dims(Type::Int, value.ints), value.ints);
  }
  if (value.type == Type::Float || value.type == Type::Floats) {
    const auto bytes = std::as_bytes(std::span(value.floats));
    return Tensor::from_bytes(ElementType::Float, dims(Type::Float, value.floats), {bytes.begin(), bytes.end()});
  }
  if (value.type == Type::String || value.type == Type::Strings) {
    return Tensor::from_strings(dims(Type::String, value.strings), value.strings);
  }
  return std::nullopt;
}

}  // namespace onnxsmith
