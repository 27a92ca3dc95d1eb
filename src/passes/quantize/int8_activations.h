#pragma once

#include <unordered_set>

#include "passes/quantize/int8_layers.h"
#include "passes/quantize/range_meter.h"
#include "rewrite/builder.h"

namespace onnxsmith {

using ActivationRanges = std::unordered_map<const Value*, ActivationRange>;

/// An activation in 8 bits. It stands for (levels - zero) * scale.
struct Levels {
  Value* value = nullptr;
  float scale = 1;
  int zero = 0;
};

/// Whether the node can work on levels as well as on floats.
bool has_integer_form(const Node& node, const QuantizeOptions& options);
/// The Relu or Clip that alone reads a value, and that rounding it can stand for.
Node* fusable_activation(const Value* value);

/// The values that a static layer reads, at once or through nodes that have an integer form.
std::unordered_set<const Value*> wanted_in_integers(const std::vector<Int8Layer>& layers,
                                                    const QuantizeOptions& options, const Selection& selection);
/// Those values and results of layers whose ranges must be known.
std::vector<const Value*> values_to_calibrate(const Model& model, const std::vector<Int8Layer>& layers,
                                              const QuantizeOptions& options, const Selection& selection);

/// Emits activations with static scales. An integer node's result takes the place of the float one behind a
/// DequantizeLinear, which the next integer node reads through, so that it is left only where floats are needed.
class StaticActivations {
 public:
  StaticActivations(Rewriter& rewriter, ActivationRanges ranges, const QuantizeOptions& options)
      : rewriter_(rewriter), b_(rewriter), ranges_(std::move(ranges)), options_(options) {}

  const ActivationRange* range_of(const Value* x) const;
  bool is_integer(const Value* x) const { return behind_.contains(x); }
  bool has_levels(const Value* x) const { return is_integer(x) || range_of(x) || x->constant(); }
  /// Rounds the value unless it is in integers already.
  Levels levels_of(Value* x);

  /// The levels, their scale and their zero point.
  Values operands(const Levels& levels) const;
  Value* dequantize(const Levels& levels) const { return b_("DequantizeLinear", operands(levels)); }
  /// Without a value yet.
  Levels grid_for(const ActivationRange& range) const;
  Levels quantize(Value* x, Levels grid);

  /// The grid of a node's result, after the activation that is fused with it.
  std::optional<Levels> result_grid(const Node& node) const;
  /// Lets `result` stand for that. It is an integer operator's on `grid`, or a float one's, which is then rounded.
  bool finish(Node& node, Value* result, Levels grid);
  /// For levels that need no more rounding.
  bool replace(Value* old, const Levels& levels);
  /// For a float result.
  bool replace(Value* old, Value* replacement);

  /// Notes an integer value that an operator has rounded, for the check.
  Value* note_rounded(Value* levels, Clamp clamp = {});
  const QuantizedValues& rounded() const { return rounded_; }

  /// ONNX Runtime quantizes the weights of a float layer between a DequantizeLinear and a QuantizeLinear by itself, and
  /// coarsely. This spells the first out.
  bool shield_float_layer(Node& node);

 private:
  /// Rounds ahead of a Gather of rows, which then moves a quarter of the bytes.
  Levels quantize_early(Value* x, const Levels& grid);
  ElementType type() const { return options_.has_signed_activations ? ElementType::Int8 : ElementType::Uint8; }

  Rewriter& rewriter_;
  Builder b_;
  ActivationRanges ranges_;
  const QuantizeOptions& options_;
  /// By the results of our DequantizeLinear nodes.
  std::unordered_map<const Value*, Levels> behind_;
  std::map<std::pair<const Value*, const Graph*>, Levels> quantized_;
  QuantizedValues rounded_;
};

/// Adds the levels of a constant with one scale to the model.
QuantizedValues::value_type store_levels(Model& model, const Value& constant, ElementType type, float scale, int zero);

/// Gives a node that `has_integer_form` that form, if integers come in.
bool write_in_integers(Node& node, Rewriter& rewriter, StaticActivations& activations, const QuantizeOptions& options);

/// The inputs of such a node that hold its data.
Values data_inputs(const Node& node);

}  // namespace onnxsmith
