#include "target/target.h"

#include <algorithm>

#include "base/error.h"
#include "ops/traits.h"
#include "target/oldest_runtime.h"

namespace onnxsmith {
namespace {

using enum ElementType;

/// An NPU's compiler does its own fusing.
std::vector<Target> with_chips(std::vector<Target> all) {
  for (const Chip& chip : chips())
    all.push_back(
        {chip.name, true, {{"LayerNormalization", {Float, Float16}, 17, 13}}, "", {}, chip.last_opset, {}, &chip});
  return all;
}

const std::vector<Target>& targets() {
  // Where the CPU provider has no fp16 kernel it runs the fp32 one between Casts, as it would the unfused nodes.
  static const std::vector<Target> all = with_chips({
      {"cpu",
       true,
       {
           {"LayerNormalization", {Float, Float16}, 17, 13},
           {"RMSNormalization", {Float, Float16}, 23, 23},
           {"SimplifiedLayerNormalization", {Float, Float16}},
           {"com.microsoft::SkipLayerNormalization", {Float, Float16}, 0, 14},
           {"com.microsoft::SkipSimplifiedLayerNormalization", {Float, Float16}, 0, 18},
           {"Gelu", {Float, Float16}, 20, 18},
           {"com.microsoft::Gelu", {Float, Float16}},
           {"com.microsoft::BiasGelu", {Float, Float16}},
           {"com.microsoft::FastGelu", {Float, Float16}},
           {"com.microsoft::QuickGelu", {Float, Float16}, 0, 14},
           // The arithmetic around these needs opset 11. Before 1.22 a bias that the heads share is read wrongly.
           {"com.microsoft::Attention", {Float, Float16}, 11, 22},
           {"com.microsoft::MultiHeadAttention", {Float, Float16}, 11, 22},
           {"com.microsoft::GroupQueryAttention", {Float, Float16}, 11, 22},
           {"com.microsoft::RotaryEmbedding", {Float, Float16}, 11, 18},
           {"com.microsoft::EmbedLayerNormalization", {Float, Float16}, 0, 14},
           {"Attention", {Float, Float16}, 23, 23},
           {"RotaryEmbedding", {Float, Float16}, 23, 23},
           {"com.microsoft::MatMulNBits", {Float, Float16}, 0, 17},
           {"com.microsoft::GatherBlockQuantized", {Float, Float16}, 0, 23},
           {"com.microsoft::FusedConv", {Float, Float16}},
           {"com.microsoft::FusedGemm", {Float, Float16}},
           {"com.microsoft::FusedMatMul", {Float, Float16}},
       }},
      {"cuda",
       true,
       {
           {"LayerNormalization", {Float, Float16, Bfloat16}, 17, 14},
           {"RMSNormalization", {Float, Float16, Bfloat16}, 23, 23},
           {"SimplifiedLayerNormalization", {Float, Float16, Bfloat16}},
           {"com.microsoft::SkipLayerNormalization", {Float, Float16, Bfloat16}, 0, 14},
           {"com.microsoft::SkipSimplifiedLayerNormalization", {Float, Float16, Bfloat16}, 0, 18},
           {"Gelu", {Float, Float16, Bfloat16}, 20, 18},
           {"com.microsoft::Gelu", {Float, Float16, Bfloat16}},
           {"com.microsoft::BiasGelu", {Float, Float16, Bfloat16}},
           {"com.microsoft::FastGelu", {Float, Float16, Bfloat16}},
           {"com.microsoft::QuickGelu", {Float, Float16, Bfloat16}, 0, 14},
           {"com.microsoft::Attention", {Float, Float16, Bfloat16}, 11, 22},
           {"com.microsoft::MultiHeadAttention", {Float, Float16, Bfloat16}, 11, 22, {.has_packed_operands = true}},
           {"com.microsoft::GroupQueryAttention", {Float16, Bfloat16}, 11, 22, {.has_score_bias = false}},
           {"com.microsoft::RotaryEmbedding", {Float, Float16, Bfloat16}, 11, 18},
           {"com.microsoft::EmbedLayerNormalization", {Float, Float16}, 0, 14},
           {"Attention", {Float, Float16, Bfloat16}, 23, 24},
           {"RotaryEmbedding", {Float, Float16, Bfloat16}, 23, 24},
           {"com.microsoft::MatMulNBits",
            {Float, Float16, Bfloat16},
            0,
            17,
            {.largest_block = 128, .adds_bias = false}},
           // 1.23 has the kernel, and takes a row of packed 4-bit numbers for half as long as it is.
           {"com.microsoft::GatherBlockQuantized", {Float, Float16, Bfloat16}, 0, 24, {.needs_whole_blocks = true}},
           {"com.microsoft::FusedMatMul", {Float, Float16, Bfloat16}},
           {"com.microsoft::NhwcConv", {Float, Float16}, 11, 15},
           {"com.microsoft::GroupNorm", {Float, Float16}, 11, 17, {.group_multiple = 2, .largest_group = 512}},
           {"com.microsoft::SkipGroupNorm", {Float, Float16}, 11, 17, {.group_multiple = 2, .largest_group = 512}},
           {"com.microsoft::BiasSplitGelu", {Float, Float16}, 11, 17, {.widths = {2560, 5120, 6144, 10240, 12288}}},
           {"com.microsoft::BiasAdd", {Float, Float16}, 11, 17},
       },
       "CUDAExecutionProvider",
       {"GridSample", "RoiAlign", "IsInf"}},
      {"dml",
       true,
       {
           {"LayerNormalization", {Float, Float16}, 17, 14},
           {"SimplifiedLayerNormalization", {Float, Float16}, 0, 18},
           {"com.microsoft::SkipLayerNormalization", {Float, Float16}, 0, 14},
           {"com.microsoft::SkipSimplifiedLayerNormalization", {Float, Float16}, 0, 18},
           {"com.microsoft::Gelu", {Float, Float16}},
           {"com.microsoft::BiasGelu", {Float, Float16}, 0, 14},
           {"com.microsoft::FastGelu", {Float, Float16}, 0, 18},
           {"com.microsoft::QuickGelu", {Float, Float16}, 0, 15},
           {"com.microsoft::Attention",
            {Float, Float16},
            11,
            22,
            {.has_causal_flag = false, .has_cache = false, .broadcasts_score_bias = false}},
           {"com.microsoft::MultiHeadAttention",
            {Float, Float16},
            11,
            22,
            {.has_causal_flag = false,
             .broadcasts_score_bias = false,
             .has_keys_by_head = false,
             .has_packed_operands = true}},
           // It never reads the past, so only a caller that binds one buffer to past and present can use it.
           {"com.microsoft::GroupQueryAttention",
            {Float, Float16},
            11,
            22,
            {.has_cache = false, .has_window = false, .has_score_bias = false, .has_rotary = false}},
           {"com.microsoft::RotaryEmbedding", {Float, Float16}, 11, 18},
           {"com.microsoft::EmbedLayerNormalization", {Float, Float16}, 0, 14},
           {"com.microsoft::FusedMatMul", {Float, Float16}},
           {"com.microsoft::NhwcConv", {Float, Float16}, 11, 15},
           {"com.microsoft::MatMulNBits",
            {Float, Float16},
            0,
            18,
            {.needs_whole_blocks = true, .needs_zero_points = true, .adds_bias = false}},
           {"com.microsoft::GroupNorm", {Float, Float16}, 11, 15},
           {"com.microsoft::BiasSplitGelu", {Float, Float16}, 11, 15},
           {"com.microsoft::BiasAdd", {Float, Float16}, 11, 15},
       },
       "DmlExecutionProvider",
       {"IsInf"},
       20},
      {"onnx",
       false,
       {
           {"LayerNormalization", {Float, Float16, Bfloat16}, 17, 13},
           {"RMSNormalization", {Float, Float16, Bfloat16}, 23, 23},
           {"Gelu", {Float, Float16, Bfloat16}, 20, 17},
           {"Swish", {Float, Float16, Bfloat16}, 24, 24},
           {"Attention", {Float, Float16, Bfloat16}, 23, 23},
           {"RotaryEmbedding", {Float, Float16, Bfloat16}, 23, 23},
       }},
  });
  return all;
}

bool attention_fits(const Node& node, const Limits& limits) {
  const bool is_multi_head = node.is("com.microsoft::MultiHeadAttention");
  if (is_multi_head && !node.input(2) && !limits.has_packed_operands) return false;
  if (is_multi_head && node.input(2) && node.input(2)->rank() == 4 && !limits.has_keys_by_head) return false;
  if (node.is("com.microsoft::Attention") && node.input(4) && !limits.has_cache) return false;
  if (node.int_or("unidirectional", 0) != 0 && !limits.has_causal_flag) return false;
  const auto index = score_bias_input(node);
  if (!index || !limits.has_score_bias) return !index;
  const Value& bias = *node.input(*index);
  return limits.broadcasts_score_bias || (bias.rank() == 4 && (*bias.facts.shape)[1] == node.int_or("num_heads", 0));
}

bool fits(const Node& node, const Limits& limits) {
  if (is_fused_attention(node)) return attention_fits(node, limits);
  if (!limits.adds_bias && node.input(5)) return false;
  // Such a kernel reads them as packed integers, whatever their type.
  if (limits.needs_zero_points && node.input(3) && node.input(3)->type() != Uint8) return false;
  const int64_t width = node.input(1) ? node.input(1)->facts.static_shape().and_then(element_count).value_or(0) : 0;
  if (!limits.widths.empty() && !std::ranges::contains(limits.widths, width)) return false;
  const int64_t groups = node.int_or("groups", 0);
  if (groups < 1 || limits.largest_group == INT64_MAX) return true;
  return node.input(1)->type() == Float && node.int_or("channels_last", 1) != 0 &&
         width / groups % limits.group_multiple == 0 && width / groups <= limits.largest_group;
}

}  // namespace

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

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Target& target : targets()) names.emplace_back(target.name);
  return names;
}

std::vector<std::string> provider_names() {
  std::vector<std::string> names;
  for (const Target& target : targets()) {
    if (!target.chip && !target.is_standard_only()) names.emplace_back(target.name);
  }
  return names;
}

Target find_target(std::string_view name, RuntimeVersion runtime) {
  const auto found = std::ranges::find(targets(), name, &Target::name);
  if (found == targets().end()) refuse("--target: there is no target '{}'{}", name, suggestion(name, target_names()));
  Target target = *found;
  target.runtime = runtime;
  return target;
}

}  // namespace onnxsmith
