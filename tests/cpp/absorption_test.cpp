#include "support.h"

namespace onnxsmith::test {
namespace {

/// x has 4 channels, and what makes y should too.
std::string image_graph(const std::string& body, const std::string& more_outputs = "") {
  return "(float[1,4,4,4] x) => (float[1,4,H,W] y" + more_outputs + R"()
      <float[4,4,3,3] w = {random}, float[4,2,3,3] half = {random}, float[4] b = {random}, float[4] g = {random},
       float[4] m = {random}, float[4] v = {positive}, float[4,1,1] c = {positive}, float k = {0.3},
       int64[8] around = {0,0,1,2,0,0,1,0}, int64[8] crop = {0,0,-1,0,0,0,0,0}> {)" +
         body + "}";
}

TEST(Absorption, BatchNormGoesIntoConvolutions) {
  const std::string norm = "  y = BatchNormalization<epsilon = 0.1>(t, g, b, m, v)";
  EXPECT_EQ(after(image_graph("t = Conv(x, w, b)" + norm)), "Conv");
  EXPECT_EQ(after(image_graph("t = Conv<group = 2>(x, half)" + norm)), "Conv");
  EXPECT_EQ(after(image_graph("t = ConvTranspose(x, w)" + norm)), "ConvTranspose");
  EXPECT_EQ(after(image_graph("t = ConvTranspose<group = 2>(x, half, b)" + norm)), "ConvTranspose");
}

TEST(Absorption, ScaleAndBiasGoInAlongChannelsOnly) {
  EXPECT_EQ(after(image_graph("t = Conv(x, w)  u = Mul(c, t)  s = Sub(u, c)  d = Div(s, k)  y = Add(d, k)")), "Conv");
  EXPECT_EQ(after(image_graph("t = Conv<pads = [1,1,1,1]>(x, w)  y = Mul(t, g)")), "Conv Mul");
  EXPECT_EQ(after(image_graph("t = Conv(x, w)  y = Div(c, t)")), "Conv Div");
}

TEST(Absorption, StopsAtSecondReadersAndSharedWeights) {
  EXPECT_EQ(after(image_graph("t = Conv(x, w)  y = Mul(t, c)", ", float[1,4,2,2] t")), "Conv Mul");
  EXPECT_EQ(after(image_graph("t = Conv<pads = [1,1,1,1]>(x, w)  u = Mul(t, c)  y = Conv(u, w)")), "Conv Mul Conv");
}

TEST(Absorption, OnlyZeroPaddingGoesIntoAConv) {
  EXPECT_EQ(after(image_graph("t = Pad(x, around)  y = Conv<pads = [0,1,0,1]>(t, w)")), "Conv");
  EXPECT_EQ(after(image_graph("t = Pad(x, around, k)  y = Conv(t, w)")), "Pad Conv");
  EXPECT_EQ(after(image_graph(R"(t = Pad<mode = "edge">(x, around)  y = Conv(t, w))")), "Pad Conv");
  EXPECT_EQ(after(image_graph("t = Pad(x, crop)  y = Conv(t, w)")), "Pad Conv");
  EXPECT_EQ(after(image_graph(R"(t = Pad(x, around)  y = Conv<auto_pad = "SAME_UPPER">(t, w))")), "Pad Conv");
}

std::string matrix_graph(const std::string& body) {
  return R"((float[3,3] x) => (float[3,3] y) <float[3,3] w = {random}, float[3] b = {random}, float[3] g = {random},
      float[3] v = {positive}, float[3,1] rows = {random}, float[3,1] column = {random}> {)" +
         body + "}";
}

TEST(Absorption, GemmKeepsItsAttributes) {
  EXPECT_EQ(after(matrix_graph("t = Gemm<alpha = 0.5, beta = 3.0>(x, w, b)  y = BatchNormalization(t, g, b, b, v)")),
            "Gemm");
  EXPECT_EQ(after(matrix_graph("t = Gemm<transB = 1, transA = 1>(x, w)  y = Mul(t, g)")), "Gemm");
  EXPECT_EQ(after(matrix_graph("t = Gemm(x, w, rows)  y = Mul(t, g)")), "Gemm Mul");
}

TEST(Absorption, MatMulAndBiasBecomeGemmUnlessTheBiasEnlarges) {
  EXPECT_EQ(after(matrix_graph("t = MatMul(x, w)  y = Add(b, t)")), "Gemm");
  EXPECT_EQ(after(matrix_graph("t = MatMul(x, w)  y = Add(b, t)"), {.opset = 9}), "Gemm");
  EXPECT_EQ(after(matrix_graph("t = MatMul(x, column)  y = Add(t, b)")), "MatMul Add");
}

}  // namespace
}  // namespace onnxsmith::test
