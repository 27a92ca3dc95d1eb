#include "target/kernel_registry.h"
#include "target/target.h"

namespace onnxsmith {

Target webgpu_target() {
  using enum ElementType;
  // Attention and MultiHeadAttention are left out, since nothing keeps them from the shader of `carries_scores`.
  return {.name = "webgpu",
          .provider = "WebGpuExecutionProvider",
          .registry = webgpu_registry,
          .computes_in_fp16 = true,
          .sums_in_fp16 = true,
          .lacks_cpu_kernels = true,
          .respells_attention = true,
          .faults = {.carries_scores = true, .miscomputes_8_bit_experts = true, .binds_few_buffers = true},
          .kernels = {
              {"LayerNormalization", {Float, Float16}, 17, 14},
              {"RMSNormalization", {Float, Float16}, 23, 23},
              {"SimplifiedLayerNormalization", {Float, Float16}},
              {"com.microsoft::SkipLayerNormalization", {Float, Float16}, 0, 14},
              {"com.microsoft::SkipSimplifiedLayerNormalization", {Float, Float16}, 0, 18},
              {"Gelu", {Float, Float16}, 20, 18},
              {"com.microsoft::Gelu", {Float, Float16}},
              {"com.microsoft::BiasGelu", {Float, Float16}},
              {"com.microsoft::FastGelu", {Float, Float16}},
              {"com.microsoft::QuickGelu", {Float, Float16}, 0, 14},
              {"com.microsoft::GroupQueryAttention",
               {Float, Float16},
               11,
               23,
               {.has_score_bias = false, .has_softcap = false}},
              {"com.microsoft::RotaryEmbedding", {Float, Float16}, 11, 18},
              {"com.microsoft::MoE", {Float, Float16}},
              {"com.microsoft::QMoE", {Float, Float16}},
              {"com.microsoft::MatMulNBits", {Float, Float16}, 0, 17, {.first_runtime_for_bias = 24}},
              {"com.microsoft::GatherBlockQuantized", {Float, Float16}, 0, 24, {.needs_whole_blocks = true}},
          }};
}

}  // namespace onnxsmith
