#include "target/target.h"

namespace onnxsmith {

Target cpu_target() {
  using enum ElementType;
  return {.name = "cpu",
          .has_int8_activations = true,
          // bench/forms.py measures these three.
          .has_slow_summing_norm = true,
          .has_slow_split = true,
          .has_slow_scaled_query = true,
          .maps_data_file = true,
          // These keep the cost for one text without padding below 3%.
          .packing = Packing{.least_weights = 500'000, .least_projected_width = 640},
          // Its MultiHeadAttention never stores unmasked scores, which wins once they outgrow the cache.
          .longest_packed_attention = 1024,
          // Where it has no fp16 kernel it runs the fp32 one between Casts, as it would the unfused nodes.
          .kernels = {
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
              {"com.microsoft::QMoE", {Float}, 0, 23},
              {"com.microsoft::MatMulIntegerToFloat", {Float}},
              {"com.microsoft::DynamicQuantizeMatMul", {Float}},
              {"com.microsoft::QGemm", {Float, Uint8, Int8}},
              {"com.microsoft::QLinearAdd", {Float, Uint8, Int8}},
              {"com.microsoft::QLinearMul", {Float, Uint8, Int8}},
              {"com.microsoft::QLinearConcat", {Float, Uint8, Int8}},
              {"com.microsoft::QLinearSigmoid", {Float, Uint8, Int8}},
              {"com.microsoft::QLinearLeakyRelu", {Float, Uint8, Int8}},
              {"com.microsoft::QLinearAveragePool", {Float, Uint8, Int8}},
              {"com.microsoft::QLinearGlobalAveragePool", {Float, Uint8, Int8}},
              {"com.microsoft::FusedConv", {Float, Float16}},
              {"com.microsoft::FusedGemm", {Float, Float16}},
              {"com.microsoft::FusedMatMul", {Float, Float16}},
          }};
}

}  // namespace onnxsmith
