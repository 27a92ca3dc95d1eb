#pragma once

#include <optional>
#include <vector>

#include "ir/model.h"

namespace onnxsmith {

// Families of operators that several passes treat alike.

/// Each output element depends on the same element of the broadcast inputs.
bool is_elementwise(const Node& node);
/// Its outputs hold only elements of its inputs: layouts, slices, joins and lookups.
bool only_moves_data(const Node& node);
/// Whatever fused form of attention.
bool is_fused_attention(const Node& node);
/// ONNX Runtime 1.24 gives NaN or an error for the node in fp16 on the CPU.
bool cpu_fails_in_fp16(const Node& node);
/// The input that a fused attention adds to its scores, if it has one.
std::optional<size_t> score_bias_input(const Node& node);
/// Whether the node multiplies its first input by weights, in a product or a convolution.
bool applies_weights(const Node& node);
/// Whether an input is the weights of such a node, or a table that rows are looked up in.
bool is_weights(const Node& node, size_t index);

/// The inputs and outputs of a node that can change from one float type to another together.
struct FloatSlots {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};
/// Empty when the operator is not known to exist for `to`, or holds no `from`.
std::optional<FloatSlots> float_slots(const Node& node, const Opsets& opsets, ElementType from, ElementType to);

}  // namespace onnxsmith
