#include "base/error.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string converted(const std::string& graph, int from, int to) {
  const auto [result, model] =
      optimized(graph, {.opset = from, .adjust = [=](auto& request) { request.add("opset", std::to_string(to)); }});
  EXPECT_EQ(model.opset(), to);
  return operators_of(*model.graph);
}

TEST(Opset, AttributesBecomeInputsAndBack) {
  EXPECT_EQ(
      converted("(float[N,3] x) => (float[N,1,1] y) { t = ReduceMean<axes = [1]>(x)  y = Unsqueeze<axes = [1]>(t) }",
                11, 21),
      "ReduceMean Unsqueeze");
  EXPECT_EQ(
      converted(
          "(float[N,3] x) => (float[N,1] y) <int64[1] a = {1}> { y = ReduceMean<noop_with_empty_axes = 0>(x, a) }", 20,
          12),
      "ReduceMean");
  EXPECT_EQ(converted("(float[4] x) => (float[2] a, float[2] b) { a, b = Split(x) }", 13, 18), "Split");
}

TEST(Opset, SoftmaxKeepsItsMeaningAcrossThirteen) {
  EXPECT_EQ(converted("(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax(x) }", 17, 11), "Softmax");
  EXPECT_THAT(converted("(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax(x) }", 11, 17), HasSubstr("Reshape"));
}

TEST(Opset, OtherAxesOfSoftmaxAndHardmaxKeepTheirMeaning) {
  EXPECT_EQ(converted("(float[2,3,4] x) => (float[2,3,4] y) { y = LogSoftmax<axis = 1>(x) }", 13, 11),
            "Transpose LogSoftmax Transpose");
  EXPECT_EQ(converted("(float[2,3,4] x) => (float[2,3,4] y) { y = Hardmax(x) }", 11, 13), "Flatten Hardmax Reshape");
}

TEST(Opset, OldResizesKeepTheirCoordinates) {
  const auto graph = [](const std::string& scales, const std::string& node) {
    return "(float[1,1,5,5] x) => (float[1,1,H,W] y) <float[4] s = {1,1," + scales + "}> { y = " + node + "(x, s) }";
  };
  EXPECT_EQ(converted(graph("2,2", R"(Upsample<mode = "linear">)"), 9, 17), "Resize");
  EXPECT_EQ(converted(graph("1.5,2.5", "Resize"), 10, 11), "Resize");
  EXPECT_EQ(converted(graph("0.6,0.7", "Resize"), 10, 17), "Resize");
  EXPECT_THROW(converted(graph("0.6,1.5", "Resize"), 10, 17), InputError);
}

TEST(Opset, AttributesBecomeInputsOfTheRightType) {
  EXPECT_EQ(converted("(double[3] x) => (double[5] y) { y = Pad<pads = [1,1], value = 0.5>(x) }", 10, 17), "Pad");
  EXPECT_EQ(converted("(float16[9] x) => (float16[9] y) { y = Clip<max = 0.5>(x) }", 10, 17), "Clip");
}

TEST(Opset, ATargetThatMayHoldZeroKeepsAllowZero) {
  EXPECT_THROW(converted("(float[N,M] x, int64[2] s) => (float[A,B] y) { y = Reshape<allowzero = 1>(x, s) }", 17, 13),
               InputError);
}

TEST(Opset, ConvertsInsideSubgraphs) {
  EXPECT_EQ(converted(R"((float[2,2] x, bool c) => (float[1,2] y) { y = If(c) <
      then_branch = a () => (float[1,2] r) { r = ReduceMax<axes = [0]>(x) },
      else_branch = b () => (float[1,2] n) { n = ReduceMin<axes = [0]>(x) }> })",
                      11, 19),
            "If[ReduceMax|ReduceMin]");
}

TEST(Opset, NewerOperatorsAreSpelledOutGoingDown) {
  EXPECT_THAT(
      converted(
          "(float[N,4] x) => (float[N,4] y) <float[4] g = {random}> { t = Gelu(x)  y = LayerNormalization(t, g) }", 20,
          13),
      Not(testing::ContainsRegex("Gelu|Norm")));
  EXPECT_THAT(converted("(float[N,4] x) => (float[N,4] y) { y = Mish(x) }", 18, 13), HasSubstr("Softplus"));
  EXPECT_THAT(converted("(float[N,M] x) => (float[N,M] y) <int64 k = {1}> { y = Trilu<upper = 0>(x, k) }", 14, 11),
              HasSubstr("Where"));
  EXPECT_EQ(converted("(float[A,B,C] x) => (int64[1] y) { y = Shape<start = 1, end = -1>(x) }", 17, 13), "Shape Slice");
  EXPECT_EQ(converted("(int64[3,3] a, int64[3,3] b) => (int64[3,3] y) { y = Min(a, b) }", 13, 11), "Less Where");
}

TEST(Opset, WhatCannotBeConvertedIsNamed) {
  const auto convert = [] { converted("(int32[2] x) => (int32[2] y) { y = BitwiseNot(x) }", 18, 13); };
  EXPECT_THAT(convert, testing::ThrowsMessage<InputError>(
                           HasSubstr("BitwiseNot node that makes 'y' has no equivalent in opset 13")));
}

}  // namespace
}  // namespace onnxsmith::test
