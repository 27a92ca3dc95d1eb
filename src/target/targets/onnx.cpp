#include "target/target.h"

namespace onnxsmith {

Target onnx_target() {
  using enum ElementType;
  return {.name = "onnx",
          .is_standard_only = true,
          .keeps_opset = true,
          .kernels = {
              {"LayerNormalization", {Float, Float16, Bfloat16}, 17, 13},
              {"RMSNormalization", {Float, Float16, Bfloat16}, 23, 23},
              {"Gelu", {Float, Float16, Bfloat16}, 20, 17},
              {"Swish", {Float, Float16, Bfloat16}, 24, 24},
              {"Attention", {Float, Float16, Bfloat16}, 23, 23},
              {"RotaryEmbedding", {Float, Float16, Bfloat16}, 23, 23},
          }};
}

}  // namespace onnxsmith
