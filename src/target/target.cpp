#include "target/target.h"

#include "base/error.h"
#include "ops/traits.h"
#include "target/kernel_registry.h"
#include "target/oldest_runtime.h"

namespace onnxsmith {

// Each names a function NAME_target in targets/NAME.cpp.
#define ONNXSMITH_TARGET(name)   \
  extern Target name##_target(); \
  list.push_back(name##_target())

static const std::vector<Target>& targets() {
  static const std::vector<Target> all = [] {
    std::vector<Target> list;
    ONNXSMITH_TARGET(cpu);
    ONNXSMITH_TARGET(cuda);
    ONNXSMITH_TARGET(dml);
    ONNXSMITH_TARGET(webgpu);
    ONNXSMITH_TARGET(openvino);
    ONNXSMITH_TARGET(qnn);
    ONNXSMITH_TARGET(onnx);
    ONNXSMITH_TARGET(rk3588);
    return list;
  }();
  return all;
}

namespace {

using enum ElementType;

bool attention_fits(const Node& node, const Limits& limits) {
  const bool is_multi_head = node.is("com.microsoft::MultiHeadAttention");
  if (is_multi_head && !node.input(2) && !limits.has_packed_operands) return false;
  if (is_multi_head && node.input(2) && node.input(2)->rank() == 4 && !limits.has_keys_by_head) return false;
  if (node.is("com.microsoft::Attention") && node.input(4) && !limits.has_cache) return false;
  if (node.int_or("unidirectional", 0) != 0 && !limits.has_causal_flag) return false;
  if (node.float_or("softcap", 0) != 0 && !limits.has_softcap) return false;
  if (node.is("com.microsoft::GroupQueryAttention") && node.input(11) && !limits.has_sinks) return false;
  const auto index = score_bias_input(node);
  if (!index || !limits.has_score_bias) return !index;
  const Value& bias = *node.input(*index);
  return limits.broadcasts_score_bias || (bias.rank() == 4 && (*bias.facts.shape)[1] == node.int_or("num_heads", 0));
}

bool fits(const Node& node, const Limits& limits) {
  if (is_fused_attention(node)) return attention_fits(node, limits);
  // Such a kernel reads them as packed integers, whatever their type.
  if (limits.needs_zero_points && node.input(3) && node.input(3)->type() != Uint8) return false;
  const int64_t width = node.input(1) ? node.input(1)->facts.static_shape().and_then(element_count).value_or(0) : 0;
  if (!limits.widths.empty() && !std::ranges::contains(limits.widths, width)) return false;
  const int64_t groups = node.int_or("groups", 0);
  if (groups < 1 || limits.largest_group == INT64_MAX) return true;
  return node.input(1)->type() == Float && node.int_or("channels_last", 1) != 0 &&
         width / groups % limits.group_multiple == 0 && width / groups <= limits.largest_group;
}

/// A target's file says which fused operators are wanted, and its registry which of those a release has.
void keep_registered(Target& target) {
  const KernelRegistry& registry = target.registry();
  for (Kernel& kernel : target.kernels) {
    kernel.first_runtime = std::max(kernel.first_runtime, registry.first_release(kernel.kind).value_or(INT32_MAX));
    const RuntimeVersion release{
        std::max(target.runtime.minor, std::min(kernel.first_runtime, RuntimeVersion{}.minor))};
    std::erase_if(kernel.types, [&](ElementType type) { return !registry.has_type(kernel.kind, type, release); });
  }
}

}  // namespace

bool Target::adds_bias_to_blocks() const {
  const Kernel* found = kernel("com.microsoft::MatMulNBits");
  return found != nullptr && found->limits.first_runtime_for_bias <= runtime.minor;
}

bool Target::takes_sinks() const {
  constexpr int first_runtime = 23;
  const Kernel* found = kernel("com.microsoft::GroupQueryAttention");
  return found != nullptr && found->limits.has_sinks && first_runtime <= runtime.minor;
}

const Kernel* Target::kernel(std::string_view kind, ElementType type) const {
  const auto found = std::ranges::find(kernels, kind, &Kernel::kind);
  if (found == kernels.end() || found->first_runtime > runtime.minor) return nullptr;
  return type == Unknown || std::ranges::contains(found->types, type) ? &*found : nullptr;
}

bool Target::runs(std::string_view kind, ElementType type, int64_t opset) const {
  const Kernel* found = kernel(kind, type);
  return found != nullptr && found->opset <= opset;
}

bool Target::accepts(const Node& node, std::optional<ElementType> in_type) const {
  const auto found = std::ranges::find(kernels, node.kind(), &Kernel::kind);
  const ElementType type = in_type.value_or(node.output()->type());
  return found != kernels.end() && (!is_known(type) || std::ranges::contains(found->types, type)) &&
         fits(node, found->limits) && oldest_runtime(node, *this).minor <= runtime.minor;
}

Target npu_target(const Chip& chip) {
  // An NPU's compiler does its own fusing.
  return {.name = chip.name,
          .chip = &chip,
          .last_opset = chip.last_opset,
          .kernels = {{"LayerNormalization", {Float, Float16}, 17, 13}}};
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Target& target : targets()) names.emplace_back(target.name);
  return names;
}

std::vector<std::string> provider_names() {
  std::vector<std::string> names;
  for (const Target& target : targets()) {
    if (!target.chip && !target.is_standard_only) names.emplace_back(target.name);
  }
  return names;
}

Target find_target(std::string_view name, RuntimeVersion runtime) {
  const auto found = std::ranges::find(targets(), name, &Target::name);
  if (found == targets().end()) refuse("--target: there is no target '{}'{}", name, suggestion(name, target_names()));
  Target target = *found;
  target.runtime = runtime;
  if (target.registry) keep_registered(target);
  return target;
}

}  // namespace onnxsmith
