#include "target/kernel_registry.h"
#include "target/target.h"

namespace onnxsmith {

Target cuda_target() {
  using enum ElementType;
  return {.name = "cuda",
          .provider = "CUDAExecutionProvider",
          .registry = cuda_registry,
          .computes_in_fp16 = true,
          .prefers_channels_last = true,
          .captures_graphs = true,
          .lacks_cpu_kernels = true,
          .packs_attention_only_with_bias = true,
          .last_opset_to_fuse_norm_across_cast = 20,
          .faults = {.overflows_score_bias = true, .misreads_tables = true},
          .kernels = {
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
              {"com.microsoft::Attention", {Float, Float16, Bfloat16}, 11, 22, {.key_multiple = 8}},
              {"com.microsoft::MultiHeadAttention",
               {Float, Float16, Bfloat16},
               11,
               22,
               {.has_packed_operands = true, .key_multiple = 8}},
              {"com.microsoft::GroupQueryAttention", {Float16, Bfloat16}, 11, 22, {.has_score_bias = false}},
              {"com.microsoft::RotaryEmbedding", {Float, Float16, Bfloat16}, 11, 18},
              {"com.microsoft::EmbedLayerNormalization", {Float, Float16}, 0, 14},
              {"Attention", {Float, Float16, Bfloat16}, 23, 24},
              {"RotaryEmbedding", {Float, Float16, Bfloat16}, 23, 24},
              {"com.microsoft::MoE", {Float, Float16, Bfloat16}},
              {"com.microsoft::QMoE", {Float16, Bfloat16}},
              {"com.microsoft::MatMulNBits",
               {Float, Float16, Bfloat16},
               0,
               17,
               {.largest_block = 128, .first_runtime_for_bias = 28}},
              // 1.23 has the kernel, and takes a row of packed 4-bit numbers for half as long as it is.
              {"com.microsoft::GatherBlockQuantized",
               {Float, Float16, Bfloat16},
               0,
               24,
               {.needs_whole_blocks = true, .first_runtime_for_4_bit_types = 23}},
              {"com.microsoft::FusedMatMul", {Float, Float16, Bfloat16}},
              {"com.microsoft::NhwcConv", {Float, Float16}, 11, 15},
              {"com.microsoft::GroupNorm", {Float, Float16}, 11, 17, {.group_multiple = 2, .largest_group = 512}},
              {"com.microsoft::SkipGroupNorm", {Float, Float16}, 11, 17, {.group_multiple = 2, .largest_group = 512}},
              {"com.microsoft::BiasSplitGelu", {Float, Float16}, 11, 17, {.widths = {2560, 5120, 6144, 10240, 12288}}},
              {"com.microsoft::BiasAdd", {Float, Float16}, 11, 17},
          }};
}

}  // namespace onnxsmith
