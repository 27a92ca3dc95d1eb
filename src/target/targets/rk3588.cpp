#include "target/target.h"

namespace onnxsmith {

Target rk3588_target() {
  // From the build logs of rknn-toolkit2 2.5.0, which splits long kernels, strides and weights by itself.
  static const Chip chip{.name = "rk3588",
                         .first_opset = 13,
                         .last_opset = 19,
                         .longest_axis = 8192,
                         .largest_softmax_plane = 65536,
                         .exponents = {0, 1, 2, 3, 0.5, -0.5},
                         .transposes = {{"0132", {"hw"}},
                                        {"0213", {"hw", "c"}, {"c"}},
                                        {"0231", {"c", "w"}},
                                        {"0312", {}},
                                        {"0321", {"c", "hw"}},
                                        {"1023", {"c", "hw"}},
                                        {"", {"n", "c", "h", "w"}}},
                         // clang-format off
      .on_npu = {"Abs", "Add", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat", "Conv", "ConvTranspose",
                 "CumSum", "DepthToSpace", "DequantizeLinear", "Div", "Dropout", "Einsum", "Elu", "Erf", "Expand",
                 "Flatten", "GRU", "Gather", "Gemm", "GlobalAveragePool", "GlobalMaxPool", "HardSigmoid", "HardSwish",
                 "Hardmax", "Identity", "InstanceNormalization", "LSTM", "LayerNormalization", "LeakyRelu",
                 "LpNormalization", "MatMul", "Max", "MaxPool", "Mul", "Neg", "PRelu", "Pad", "Pow", "QuantizeLinear",
                 "ReduceL2", "ReduceMean", "ReduceSum", "Relu", "Reshape", "Resize", "Sigmoid", "Slice", "Softmax",
                 "Softplus", "Split", "Sqrt", "Squeeze", "Sub", "Sum", "Tanh", "ThresholdedRelu", "Transpose",
                 "Unsqueeze", "Where"},
      .on_cpu = {"And", "ArgMax", "ArgMin", "Atan", "CastLike", "Ceil", "Celu", "Cos", "Cosh", "Equal", "Exp", "Floor",
                 "GatherElements", "GatherND", "GlobalLpPool", "Greater", "GreaterOrEqual", "GridSample", "IsNaN", "LRN",
                 "Less", "LessOrEqual", "Log", "LogSoftmax", "Mean", "Min", "Mish", "Mod", "Not", "Or", "Reciprocal",
                 "ReduceL1", "ReduceLogSumExp", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceSumSquare", "RoiAlign",
                 "Round", "ScatterND", "Selu", "Shrink", "Sign", "Sin", "Sinh", "Softsign", "SpaceToDepth", "Tan",
                 "Tile", "TopK", "Trilu", "Xor"}};
  // clang-format on
  return npu_target(chip);
}

}  // namespace onnxsmith
