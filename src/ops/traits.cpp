#include "ops/traits.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "ops/libonnx.h"
#include "ops/private_ops.h"
#include "ops/schema.h"

namespace onnxsmith {
namespace {

using Kinds = std::set<std::string, std::less<>>;

Kinds kinds_in(std::string_view words) {
  const auto list = split(words, " ");
  return {list.begin(), list.end()};
}

/// Sizes, scales and statistics, which are fp32 whatever the data is.
bool keeps_its_type(const Node& node, size_t index, bool is_output) {
  const std::string_view op = op_type_of(node.kind());
  if (is_output) return op.ends_with("LayerNormalization") && (index == 1 || index == 2) && !op.starts_with("Embed");
  if (op == "GroupNorm" || op == "SkipGroupNorm") return index == 1 || index == 2;
  return (op == "Resize" || op == "Upsample" || op == "Dropout") ? index > 0 : op == "OneHot" && index < 2;
}

bool allows(const std::vector<onnx::OpSchema::FormalParameter>& formal, size_t index, ElementType type) {
  const std::string wanted = text("tensor({})", name_of(type));
  return !formal.empty() && std::ranges::any_of(formal[std::min(index, formal.size() - 1)].GetTypes(),
                                                [&](const std::string* each) { return *each == wanted; });
}

}  // namespace

bool is_elementwise(const Node& node) {
  static const Kinds kinds = kinds_in(
      "Abs Add And Cast Ceil Celu Clip Cos Div Elu Equal Erf Exp Floor Gelu Greater HardSigmoid HardSwish LeakyRelu "
      "Less Log Max Mean Min Mish Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Softplus "
      "Softsign Sqrt Sub Sum Swish Tanh ThresholdedRelu Where com.microsoft::Gelu com.microsoft::QuickGelu");
  return kinds.contains(node.kind()) || node.is(op::gelu) || node.is(op::swish);
}

bool only_moves_data(const Node& node) {
  static const Kinds kinds = kinds_in(
      "Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Reshape Slice SpaceToDepth Split "
      "Squeeze Tile Transpose Unsqueeze");
  return kinds.contains(node.kind());
}

bool is_fused_attention(const Node& node) { return op_type_of(node.kind()).ends_with("Attention"); }

bool cpu_fails_in_fp16(const Node& node) {
  return node.is("Attention") && (node.output(3) || node.int_or("q_num_heads", 0) != node.int_or("kv_num_heads", 0));
}

std::optional<size_t> score_bias_input(const Node& node) {
  size_t index = 5;
  if (node.is("Attention")) index = 3;
  if (node.is("com.microsoft::GroupQueryAttention")) index = 10;
  const bool has_one = is_fused_attention(node) && (node.is("Attention") || is_runtime_operator(node.kind())) &&
                       node.input(index) && is_float(node.input(index)->type());
  return has_one ? std::optional(index) : std::nullopt;
}

bool applies_weights(const Node& node) {
  static const Kinds kinds = kinds_in("Conv ConvTranspose Gemm MatMul com.microsoft::NhwcConv");
  return kinds.contains(node.kind()) && node.input(1)->initializer;
}

bool is_weights(const Node& node, size_t index) {
  if (node.is("com.microsoft::EmbedLayerNormalization")) return index >= 2 && index <= 4;
  if (node.is("Gather")) return index == 0 && node.input(0)->initializer && node.input(0)->rank() == 2;
  return index == 1 && (applies_weights(node) || node.is("com.microsoft::Attention"));
}

std::optional<FloatSlots> float_slots(const Node& node, const Opsets& opsets, ElementType from, ElementType to) {
  const bool is_contributed = is_runtime_operator(node.kind()) || node.is("LayerNormalization");
  const onnx::OpSchema* schema =
      is_contributed ? nullptr : find_schema(node.kind(), opsets.version(domain_of(node.kind())));
  if ((!is_contributed && !schema) || !node.subgraphs().empty() || node.is("BitCast")) return std::nullopt;
  FloatSlots slots;
  for (const bool is_output : {false, true}) {
    const Values& values = is_output ? node.outputs() : node.inputs();
    for (size_t i = 0; i < values.size(); ++i) {
      // What is inside a sequence, or of a type that is not known, could not follow.
      if (values[i] && !is_known(values[i]->type()) && !values[i]->uses().empty()) return std::nullopt;
      const bool changes = values[i] && values[i]->type() == from && !keeps_its_type(node, i, is_output);
      if (changes && schema && !allows(is_output ? schema->outputs() : schema->inputs(), i, to)) return std::nullopt;
      (is_output ? slots.outputs : slots.inputs).push_back(changes);
    }
  }
  const bool has_any = std::ranges::contains(slots.inputs, true) || std::ranges::contains(slots.outputs, true);
  return has_any ? std::optional(slots) : std::nullopt;
}

}  // namespace onnxsmith
