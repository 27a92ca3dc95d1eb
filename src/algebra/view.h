#pragma once

#include <optional>
#include <vector>

#include "algebra/dim.h"

namespace onnxsmith {

/// `extent` elements that lie `stride` apart. A stride of 0 repeats one element.
struct Step {
  Dim extent;
  Dim stride;
  bool operator==(const Step&) const = default;
};

/// Outermost first. In normal form no extent is 1 and no two neighbours can be merged.
using Steps = std::vector<Step>;

Steps normalized(const Steps& steps);
Dim extent_of(const Steps& steps);
/// Indices of the steps from the largest stride to the smallest. For symbolic strides it is a guess, which
/// callers confirm by dividing.
std::vector<size_t> order_by_stride(const Steps& steps);

/// Where each element of a tensor lies in a row-major source. An operation that the algebra cannot express
/// gives nothing, and a new source starts there.
struct View {
  Dim offset = 0;
  std::vector<Steps> axes;

  static View contiguous(const Dims& shape);
  bool operator==(const View&) const = default;
  Dims shape() const;
  /// All axes as one.
  Steps flattened() const;
  /// Whether it reads `count` elements in their stored order.
  bool is_whole(Dim count) const;

  View transposed(const std::vector<int64_t>& permutation) const;
  std::optional<View> reshaped(const Dims& shape) const;
  /// Cuts one axis into several.
  std::optional<View> split(size_t axis, const Dims& extents) const;
  /// Broadcasts, where each axis is provably 1 or as large as its counterpart.
  std::optional<View> expanded(const Dims& shape) const;
  std::optional<View> sliced(size_t axis, Dim start, Dim length, int64_t step = 1) const;
};

/// Reshape to `before`, Transpose by `permutation`, Reshape to the view's shape.
struct Spelling {
  Dims before;
  std::vector<int64_t> permutation;
};

/// For a view that reads each of `count` elements once: the spelling whose Transpose has the lowest rank.
std::optional<Spelling> shortest_spelling(const View& view, Dim count);
/// The shortest spelling that leaves the leading axes of a source of this shape apart where they stay in place,
/// so that Reshape targets can copy their sizes.
std::optional<Spelling> spelling_behind_leading_axes(const View& view, const Dims& source);
/// The spelling that needs no first Reshape for a source of this shape, if there is one.
std::optional<Spelling> spelling_from(const View& view, const Dims& source);
/// The spelling that needs no last Reshape, if there is one.
std::optional<Spelling> spelling_onto(const View& view, Dim count);

/// A box within a source of `shape`: for each axis, `length` indices from `start` on.
struct Box {
  Dims shape;
  Dims starts;
  Dims lengths;
  /// The same elements, as a view of the box once it has been cut out.
  View view;
};

/// The box that a view reads from a source of `count` elements, ignoring repeats.
std::optional<Box> box_of(const View& view, Dim count);

}  // namespace onnxsmith
