#pragma once

#include <limits>
#include <unordered_map>

#include "ir/graph.h"
#include "ops/size_relations.h"

namespace onnxsmith {

/// What is known of one element of a tensor.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  /// An integer that follows from the position and the sizes.
  std::optional<Dim> exact;

  static Bounds of(double number) { return {number, number}; }
  static Bounds of(Dim integer) { return {integer.lowest(), integer.highest(), integer}; }
  bool is(double number) const { return low == number && high == number; }
};

/// Evaluates a tensor at a symbolic position, through the arithmetic that masks are made of. What it returns holds
/// for every position and size that the premises allow, so it proves and never samples.
class ElementBounds {
 public:
  explicit ElementBounds(const SizeRelations& relations) : relations_(relations) {}

  /// Expressions that are not negative.
  Dims premises;
  /// Input sizes and what they are assumed to equal.
  std::unordered_map<Dim, Dim> equal_sizes;
  /// What is assumed of the elements of some inputs.
  std::unordered_map<const Value*, Bounds> inputs;

  Bounds at(const Value* value, const Dims& index);
  /// Over all positions.
  Bounds anywhere(const Value* value);

 private:
  Bounds compute(const Node& node, const Dims& index);
  Bounds operand(const Node& node, size_t input, const Dims& index);
  Bounds compare(const Node& node, const Bounds& a, const Bounds& b) const;
  Bounds rearranged(const Node& node, const Dims& index);
  Bounds gathered(const Node& node, const Dims& index);
  Bounds joined(const Node& node, Dims index);
  Bounds of_constant(const Tensor& tensor, const Dims& index);
  Bounds sign_test(Dim expression) const;
  bool proves_nonnegative(Dim expression) const;
  Dim assumed(Dim dim) const;
  Dims shape_of(const Value* value) const;

  const SizeRelations& relations_;
  int budget_ = 0;
  int depth_ = 0;
};

}  // namespace onnxsmith
