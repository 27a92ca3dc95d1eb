#pragma once

#include <unordered_map>

#include "ir/model.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// What a shape rule reads and writes. Outputs start with the first input's element type and nothing else.
struct ShapeContext {
  const Node& node;
  SizeRelations& relations;
  std::vector<Facts> outputs;
  /// Set when the inputs' sizes cannot work together.
  std::string contradiction;

  /// Null when the input is omitted or that much is not known.
  const Dims* shape(size_t input) const;
  const Dims* contents(size_t input) const;
  ElementType type(size_t input) const { return node.input(input)->type(); }
  Facts& output() { return outputs[0]; }

  void require_equal(Dim a, Dim b);
  /// Aligns the shapes at their last axes.
  Dims broadcast_shapes(const Dims& a, const Dims& b);
};

using ShapeRule = void (*)(ShapeContext&);
using ShapeRules = std::unordered_map<std::string, ShapeRule>;

/// Our own rule for the operator, or null. A rule that leaves the first shape unknown falls back on libonnx.
ShapeRule find_shape_rule(const std::string& kind);
/// libonnx's rule, which knows less about symbols. Returns false when it has none, or fails.
bool infer_with_libonnx(ShapeContext& context, const Opsets& opsets);

/// A Slice along one axis as the indices start, start + step, ..., `length` of them.
struct Span {
  Dim start;
  Dim length;
  int64_t step;
};
std::optional<Span> slice_span(Dim start, Dim end, int64_t step, Dim extent, const SizeRelations& relations);

void add_elementwise_rules(ShapeRules& rules);
void add_layout_rules(ShapeRules& rules);
void add_indexing_rules(ShapeRules& rules);
void add_network_rules(ShapeRules& rules);
void add_attention_rules(ShapeRules& rules);
void add_quantized_rules(ShapeRules& rules);

/// The contents of a small tensor of this shape, whose element at each index is `element(index)`.
std::optional<Dims> tabulate(const Dims& shape, const std::function<Dim(const Ints& index)>& element);
/// The element of known contents at an index, which is broadcast to their shape.
Dim element_at(const Facts& facts, const Ints& index);

}  // namespace onnxsmith
