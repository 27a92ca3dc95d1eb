#include "target/oldest_runtime.h"

#include <algorithm>

#include "base/text.h"
#include "target/kernel_registry.h"

namespace onnxsmith {
namespace {

/// Nothing is known of older releases.
constexpr int first_known = 10;

template <class Loads>
RuntimeVersion first_that(Loads loads) {
  RuntimeVersion version{first_known};
  while (!loads(version)) ++version.minor;
  return version;
}

void include(RuntimeNeed& need, RuntimeVersion version, std::string cause) {
  if (version.minor > need.version.minor) need = {version, std::move(cause)};
}

bool has_four_bit_type(const Value* value) {
  return value && (value->type() == ElementType::Int4 || value->type() == ElementType::Uint4);
}

/// A node that the target's provider lacks runs on the CPU.
int first_with_kernel(const Node& node, const Target& target) {
  static const Target cpu = find_target("cpu");
  for (const Target* each : {&target, &cpu}) {
    const auto found = std::ranges::find(each->kernels, node.kind(), &Kernel::kind);
    if (found == each->kernels.end()) continue;
    if (node.is("com.microsoft::GatherBlockQuantized") && has_four_bit_type(node.input(0)))
      return found->limits.first_runtime_for_4_bit_types;
    if (node.is("com.microsoft::MatMulNBits") && node.input(5))
      return std::max(found->first_runtime, found->limits.first_runtime_for_bias);
    return found->first_runtime;
  }
  return 0;
}

/// A provider's kernels got bf16 one by one.
int first_with_bf16(const Node& node, const Target& target) {
  if (!target.registry || !node.output() || node.output()->type() != ElementType::Bfloat16) return 0;
  for (RuntimeVersion each{first_known}; each.minor <= target.runtime.minor; ++each.minor) {
    if (target.registry().has_type(node.kind(), ElementType::Bfloat16, each)) return each.minor;
  }
  return 0;
}

/// Inputs, attributes and types that came later than their operator.
int first_with_features(const Node& node) {
  if (node.is("com.microsoft::MatMulNBits")) return oldest_runtime_for_bits(node.int_or("bits", 4)).minor;
  if (node.is("com.microsoft::GroupQueryAttention")) return node.input(11) ? 23 : 0;
  if (node.is("com.microsoft::QMoE"))
    return node.attribute("accuracy_level") ? 31 : (node.attribute("weights_prepacked") ? 28 : 0);
  if (node.is("com.microsoft::SkipLayerNormalization")) return node.input(0)->rank() == 2 ? 17 : 0;
  if (node.is_any({"QuantizeLinear", "DequantizeLinear"}))
    return node.int_or("block_size", 0) > 0 || has_four_bit_type(node.input(0)) || has_four_bit_type(node.output()) ? 19
                                                                                                                    : 0;
  return 0;
}

}  // namespace

RuntimeVersion oldest_runtime_for_bits(int64_t bits) { return {bits == 4 ? 17 : (bits == 8 ? 22 : 23)}; }

RuntimeVersion oldest_runtime(const Node& node, const Target& target) {
  return {std::max(
      {first_known, first_with_kernel(node, target), first_with_bf16(node, target), first_with_features(node)})};
}

RuntimeNeed oldest_runtime_to_load(const Model& model) {
  RuntimeNeed need{first_that([&](RuntimeVersion each) { return model.opset() <= each.newest_opset(); }),
                   text("opset {}", model.opset())};
  include(need, first_that([&](RuntimeVersion each) { return model.ir_version <= each.newest_ir_version(); }),
          text("IR version {}", model.ir_version));
  if (const int64_t ml = model.opsets.version("ai.onnx.ml"); ml >= 3)
    include(need, {ml == 3 ? 11 : (ml == 4 ? 17 : 18)}, text("opset {} of ai.onnx.ml", ml));
  return need;
}

RuntimeNeed oldest_runtime(const Model& model, const Target& target) {
  RuntimeNeed need = oldest_runtime_to_load(model);
  for_each_node(model, [&](const Node& node) {
    include(need, oldest_runtime(node, target), std::string(op_type_of(node.kind())));
  });
  return need;
}

}  // namespace onnxsmith
