#include "target/target.h"

namespace onnxsmith {

Target qnn_target() {
  using enum ElementType;
  // tests/providers/test_qnn.py runs each of these in the HTP's simulator. Opset 21 has QDQ in 16 bits.
  static const Chip chip{.name = "qnn",
                         .first_opset = 21,
                         .last_opset = 21,
                         .highest_rank = 5,
                         .takes_integers = true,
                         .transposes = {{"", {}}},
                         // clang-format off
      .on_npu = {"Abs", "Add", "And", "ArgMax", "Atan", "AveragePool", "Cast", "Ceil", "Clip", "Concat", "Conv",
                 "ConvTranspose", "Cos", "DepthToSpace", "DequantizeLinear", "Div", "Elu", "Equal", "Exp", "Expand",
                 "Flatten", "Floor", "Gather", "GatherElements", "Gelu", "Gemm", "GlobalAveragePool", "GlobalMaxPool",
                 "Greater", "GreaterOrEqual", "HardSigmoid", "HardSwish", "Identity", "InstanceNormalization",
                 "LayerNormalization", "LeakyRelu", "Less", "LessOrEqual", "Log", "LogSoftmax", "LpNormalization",
                 "MatMul", "Max", "MaxPool", "Min", "Mul", "Neg", "Not", "Or", "PRelu", "Pad", "Pow",
                 "QuantizeLinear", "Reciprocal", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", "Relu",
                 "Reshape", "Resize", "Round", "Sigmoid", "Sign", "Sin", "Slice", "Softmax", "Softplus",
                 "SpaceToDepth", "Split", "Sqrt", "Squeeze", "Sub", "Tanh", "Tile", "TopK", "Transpose", "Unsqueeze",
                 "Where"}};
  // clang-format on
  return {.name = chip.name,
          .provider = "QNNExecutionProvider",
          .provider_chip = &chip,
          .last_opset = chip.last_opset,
          .is_standard_only = true,
          .respells_attention = true,
          .kernels = {
              {"LayerNormalization", {Float, Float16}, 17, 13},
              {"Gelu", {Float, Float16}, 20, 17},
          }};
}

}  // namespace onnxsmith
