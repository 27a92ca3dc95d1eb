#pragma once

#include "algebra/view.h"
#include "ir/graph.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// Reshape, Squeeze, Unsqueeze or Flatten.
bool keeps_order(const Node& node);
/// One of those, or Transpose.
bool is_layout(const Node& node);
/// Shape or Size, which need no elements.
bool only_measures(const Node& node);
/// The one node that reads the value's elements, if there is just one, in the same graph, and it is no output.
Node* only_data_reader(const Value* value);

/// The view of `output`, given the view of its producer's first input. Covers layouts, Expand, Tile, Slice, Split and
/// Gather of one index.
std::optional<View> view_through(const Value& output, const View& input, const SizeRelations& relations);

/// A value as `scale` times a view of an earlier one.
struct Traced {
  Value* source = nullptr;
  View view;
  double scale = 1;

  /// A value, which must have a shape, as a view of itself.
  static Traced itself(Value* value) { return {value, View::contiguous(*value->facts.shape)}; }
  Dim source_count() const { return product(*source->facts.shape); }
  /// Whether the value is the source's elements in their stored order.
  bool is_whole() const { return view.is_whole(source_count()); }
};

enum class Through : uint8_t { Views, ViewsAndScales, ViewsAndOutputs };

/// Goes back from a value with a known shape as far as the algebra can, but unless asked not past a graph output,
/// which has to be computed anyway.
Traced trace(Value* value, const SizeRelations& relations, Through through = Through::Views);

/// x * factor, where a Mul or Div node has a single constant number as one operand.
struct Scaled {
  Value* x;
  double factor;
};
std::optional<Scaled> as_scaled(const Node& node);

}  // namespace onnxsmith
