#include "target/target.h"

namespace onnxsmith {

Target openvino_target() {
  using enum ElementType;
  return {.name = "openvino",
          .provider = "OpenVINOExecutionProvider",
          .last_opset = 23,
          .is_standard_only = true,
          .respells_attention = true,
          .fuses_plain_attention = true,
          .has_post_ops = true,
          .needs_whole_blocks = true,
          .has_slow_split = true,
          .faults = {.mixes_up_biases = true, .misreads_negative_positions = true, .loses_errors = true},
          .kernels = {
              {"LayerNormalization", {Float, Float16}, 17, 13},
              {"Gelu", {Float, Float16}, 20, 17},
          }};
}

}  // namespace onnxsmith
