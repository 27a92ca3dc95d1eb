#pragma once

// Reads operands that are attributes in some opsets and inputs in others. Empty means not known.

#include "ir/graph.h"

namespace onnxsmith {

std::optional<Ints> constant_ints(const Value* value);
/// The value of a numeric constant that has one element.
std::optional<double> constant_scalar(const Value* value);
/// A list that is the attribute `name` or else input `index`; an empty list when it is neither.
std::optional<Ints> ints_operand(const Node& node, std::string_view name, size_t index);

std::optional<int64_t> normalize_axis(int64_t axis, int64_t rank);
/// Empty when an axis is out of range or repeated.
std::optional<Ints> normalize_axes(const std::optional<Ints>& axes, int64_t rank);

/// The permutations between NCHW and NHWC, and between positions first and heads first.
inline const Ints channels_last{0, 2, 3, 1};
inline const Ints channels_first{0, 3, 1, 2};
inline const Ints swap_middle{0, 2, 1, 3};

std::optional<Ints> transpose_permutation(const Node& transpose);
/// The axes that a Reduce node reduces, sorted.
std::optional<Ints> reduced_axes(const Node& reduce);

struct SliceAxis {
  int64_t axis;
  Dim start;
  Dim end;
  int64_t step;
};
/// As written: bounds may be negative or out of range.
std::optional<std::vector<SliceAxis>> slice_axes(const Node& slice);

/// What a Pad node adds at the start of every axis, then at the end of every axis.
std::optional<Dims> pad_amounts(const Node& pad);

/// The tensor of a Constant node, unless it is sparse.
std::optional<Tensor> constant_node_tensor(const Node& constant);

}  // namespace onnxsmith
