#include "target/kernel_registry.h"
#include "target/target.h"

namespace onnxsmith {

Target dml_target() {
  using enum ElementType;
  return {.name = "dml",
          .provider = "DmlExecutionProvider",
          .registry = dml_registry,
          .last_opset = 20,
          .computes_in_fp16 = true,
          .prefers_channels_last = true,
          .lacks_cpu_kernels = true,
          .packs_attention_only_with_bias = true,
          .last_opset_to_fuse_norm_across_cast = INT64_MAX,
          .faults = {.misplaces_rms_bias = true, .pads_zero_points = true},
          .kernels = {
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
               {.has_cache = false,
                .has_window = false,
                .has_score_bias = false,
                .has_softcap = false,
                .has_sinks = false,
                .has_rotary = false}},
              {"com.microsoft::RotaryEmbedding", {Float, Float16}, 11, 18},
              {"com.microsoft::EmbedLayerNormalization", {Float, Float16}, 0, 14},
              {"com.microsoft::FusedMatMul", {Float, Float16}},
              {"com.microsoft::NhwcConv", {Float, Float16}, 11, 15},
              {"com.microsoft::MatMulNBits",
               {Float, Float16},
               0,
               18,
               {.needs_whole_blocks = true, .needs_zero_points = true, .first_runtime_for_bias = INT32_MAX}},
              {"com.microsoft::GroupNorm", {Float, Float16}, 11, 15},
              {"com.microsoft::BiasSplitGelu", {Float, Float16}, 11, 15},
              {"com.microsoft::BiasAdd", {Float, Float16}, 11, 15},
          }};
}

}  // namespace onnxsmith
