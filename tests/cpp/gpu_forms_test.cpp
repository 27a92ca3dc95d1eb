#include "support.h"

namespace onnxsmith::test {
namespace {

Setting half_for(const std::string& target) {
  return {17, target, [](Request& request) { request.add("precision", "fp16"); }};
}

const Node& first(const Optimized& done, std::string_view op) {
  return *std::ranges::find(*done.model.graph, op, [](const Node& node) { return op_type_of(node.kind()); });
}

/// Normalises `$in` as PyTorch exports it, into `n`.
const std::string group_norm =
    R"(rows = Reshape($in, grouped)  unit = InstanceNormalization<epsilon=0.01>(rows, ones, zeros)
    shape = Shape($in)  image = Reshape(unit, shape)  gained = Mul(image, gain)  n = Add(gained, shift))";
const std::string norm_constants = R"(int64[3] grouped = {0, 2, -1}, float[2] ones = {1, 1}, float[2] zeros = {0, 0},
    float[$C,1,1] gain = {positive}, float[$C,1,1] shift = {random})";

std::string normalised(const std::string& channels) {
  return with("(float[B,$C,H,W] x) => (float[B,$C,H,W] y) <" + norm_constants + "> {" + group_norm +
                  " s = Sigmoid(n)  y = Mul(n, s) }",
              {{"C", channels}, {"in", "x"}});
}

TEST(GroupNorm, TakesItsSiluAndKeepsItsEpsilon) {
  const Optimized done = optimized(normalised("8"), {17, "cuda"});
  EXPECT_EQ(operators_of(*done.model.graph), "Transpose GroupNorm Transpose");
  EXPECT_EQ(first(done, "GroupNorm").int_or("activation", 0), 1);
  EXPECT_FLOAT_EQ(first(done, "GroupNorm").float_or("epsilon", 0), 0.01F);
}

TEST(GroupNorm, KeepsItsParametersInSinglePrecision) {
  EXPECT_EQ(first(optimized(normalised("8"), half_for("cuda")), "GroupNorm").input(1)->constant()->type(),
            ElementType::Float);
}

TEST(GroupNorm, IsNotUsedBeyondItsKernel) {
  EXPECT_FALSE(after(normalised("6"), {17, "cuda"}).contains("GroupNorm"));
  EXPECT_FALSE(after(normalised("8"), {17, "cpu"}).contains("GroupNorm"));
  EXPECT_TRUE(after(normalised("6"), {17, "dml"}).contains("GroupNorm"));
}

const std::string block = with(R"((float[B,8,H,W] x) => (float[B,8,H2,W2] y)
    <float[8,8,3,3] w = {random}, float[8] b = {random}, float[8,16,1,1] v = {random}, float[4] scales = {1, 1, 2, 2}, )" +
                                   norm_constants + R"(> {
      c = Conv<pads=[1,1,1,1]>(x, w, b)  sum = Add(c, x) )" +
                                   group_norm + R"(
      both = Concat<axis=1>(n, sum)  large = Resize<mode="$mode">(both, "", scales)  y = Conv(large, v) })",
                               {{"C", "8"}, {"in", "sum"}});

TEST(ChannelsLast, IsCarriedAcrossABlock) {
  const std::string graph = with(block, {{"mode", "nearest"}});
  const Optimized done = optimized(graph, half_for("cuda"));
  EXPECT_EQ(operators_of(*done.model.graph), "Transpose NhwcConv SkipGroupNorm Concat Resize NhwcConv Transpose");
  EXPECT_EQ(first(done, "NhwcConv").ints_or("kernel_shape"), (Ints{3, 3}));
  EXPECT_EQ(after(graph, half_for("dml")), "Transpose NhwcConv Add GroupNorm Concat Resize NhwcConv Transpose");
}

TEST(ChannelsLast, StopsAtAnInterpolation) {
  EXPECT_TRUE(after(with(block, {{"mode", "linear"}}), half_for("cuda")).contains("Transpose Resize Transpose"));
}

TEST(ChannelsLast, IsNotWorthItForPlainSinglePrecision) {
  EXPECT_EQ(
      after("(float[B,2,H,W] x) => (float[B,3,H,W] y) <float[3,2,1,1] w = {random}> { y = Conv(x, w) }", {17, "cuda"}),
      "Conv");
}

TEST(SplitGelu, NeedsAWidthThatTheKernelHas) {
  const std::string graph = R"((float[B,S,$W] x) => (float[B,S,half] y) <float[$W] b = {random}>
      { a = Add(x, b)  left, right = Split<axis=2>(a)  gate = com.microsoft.Gelu($gate)  y = Mul($value, gate) })";
  const auto gated = [&](const char* width, const char* gate, const char* value) {
    return with(graph, {{"W", width}, {"gate", gate}, {"value", value}});
  };
  EXPECT_EQ(after(gated("2560", "right", "left"), {17, "cuda"}), "BiasSplitGelu");
  EXPECT_EQ(after(gated("64", "right", "left"), {17, "dml"}), "BiasSplitGelu");
  EXPECT_FALSE(after(gated("64", "right", "left"), {17, "cuda"}).contains("BiasSplitGelu"));
  EXPECT_FALSE(after(gated("2560", "left", "right"), {17, "cuda"}).contains("BiasSplitGelu"));
}

TEST(BiasAdd, NeedsEqualShapes) {
  const std::string graph =
      "(float[2,3,8] x, float[$skip,3,8] skip) => (float[2,3,8] y) <float[8] b = {random}> { a = Add(x, b)  y = Add(a, "
      "skip) }";
  EXPECT_EQ(after(with(graph, {{"skip", "2"}}), {17, "cuda"}), "BiasAdd");
  EXPECT_EQ(after(with(graph, {{"skip", "1"}}), {17, "cuda"}), "Add Add");
}

const std::string attention = R"((float[B,S,16] x, float[B,T,16] context) => (float[B,S,16] y)
    <float[16,16] wq = {random}, float[16,16] wk = {random}, float[16,16] wv = {random}, int64[4] heads = {0, 0, 2, 8},
     int64[3] merged = {0, 0, 16}, float scale = {0.1}> {
      q = MatMul(x, wq)  k = MatMul($source, wk)  v = MatMul($source, wv)
      q4 = Reshape(q, heads)  k4 = Reshape(k, heads)  v4 = Reshape(v, heads)
      qt = Transpose<perm=[0,2,1,3]>(q4)  kt = Transpose<perm=[0,2,3,1]>(k4)  vt = Transpose<perm=[0,2,1,3]>(v4)
      raw = MatMul(qt, kt)  scores = Mul(raw, scale)  p = Softmax(scores)  o = MatMul(p, vt)
      ot = Transpose<perm=[0,2,1,3]>(o)  y = Reshape(ot, merged) })";

TEST(PackedAttention, PacksWhatSharesASource) {
  const auto operands = [](const char* source, const Setting& setting) {
    return first(optimized(with(attention, {{"source", source}}), setting), "MultiHeadAttention").inputs().size();
  };
  EXPECT_EQ(operands("x", half_for("cuda")), 1);
  EXPECT_EQ(operands("context", half_for("cuda")), 2);
  EXPECT_EQ(operands("context", {17, "cuda"}), 3);
  EXPECT_EQ(operands("context", half_for("cpu")), 3);
}

}  // namespace
}  // namespace onnxsmith::test
