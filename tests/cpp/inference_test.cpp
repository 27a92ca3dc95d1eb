#include "analysis/inference.h"

#include "support.h"

namespace onnxsmith::test {
namespace {

/// The shape of y, given float[B,3,H,W] x, float[B,S,8] s, float[B,P,8] p and some constants.
std::string shape_of(const std::string& body) {
  Model model = parse_model(R"((float[N,3,H,W] x, float[B,S,8] s, float[B,P,8] p, bool c) => (float y)
      <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] rest = {-1}, int64 i0 = {0}, int64 i1 = {1},
       int64[1] end = {9223372036854775807}, float[4,3,3,3] w = {random}, float[8,5] m = {random},
       float[4] twice = {1,1,2,2}> {)" +
                            body + "}");
  const Inference inference(model);
  const auto& shape = model.graph->outputs()[0]->facts.shape;
  return shape ? to_string(*shape) : "unknown";
}

TEST(Inference, FollowsSizesThroughOperators) {
  EXPECT_EQ(shape_of("y = Concat<axis = 1>(p, s)"), "[B, S + P, 8]");
  EXPECT_EQ(shape_of("y = Flatten(x)"), "[N, 3*H*W]");
  EXPECT_EQ(shape_of("y = MatMul(s, m)"), "[B, S, 5]");
  EXPECT_EQ(shape_of("y = Conv<strides = [2,1], pads = [1,1,1,1]>(x, w)"), "[N, 4, ((H + 1)//2), W]");
  EXPECT_EQ(shape_of("y = Resize(x, , twice)"), "[N, 3, 2*H, 2*W]");
  EXPECT_EQ(shape_of("y = Slice(s, zero, two, one)"), "[B, min(2, S), 8]");
  EXPECT_EQ(shape_of("y = Add(s, p)"), "[broadcast(B, B#2), broadcast(S, P), 8]");
}

TEST(Inference, FollowsSizesThroughShapeArithmetic) {
  EXPECT_EQ(shape_of(R"(k = Shape(s)  n = Slice(k, zero, one)  l = Slice(k, one, two)  r = Mul(n, l)
                        t = Concat<axis = 0>(r, two, rest)  y = Reshape(s, t))"),
            "[B*S, 2, 4]");
  EXPECT_EQ(shape_of("k = Shape(s)  n = Gather(k, i1)  y = Range(i0, n, i1)"), "[S]");
  EXPECT_EQ(shape_of("j = Concat<axis = 1>(p, s)  k = Shape<start = 1, end = 2>(p)  y = Slice(j, k, end, one)"),
            "[B, S, 8]");
}

TEST(Inference, FallsBackOnLibonnxWithoutLosingSymbols) {
  EXPECT_EQ(shape_of("j = Concat<axis = 1>(p, s)  y = ArgMax<axis = 2, keepdims = 0>(j)"), "[B, S + P]");
  EXPECT_EQ(shape_of("y = NonZero(s)"), "[3, ?]");
}

TEST(Inference, KeepsOnlyWhatBothBranchesAgreeOn) {
  EXPECT_EQ(shape_of(R"(y = If(c) <then_branch = a () => (float r) { r = Neg(s) },
                                   else_branch = b () => (float n) { n = Neg(p) }>)"),
            "[?, ?, 8]");
}

TEST(Inference, AComputedTargetThatMayCopyIsUnknown) {
  EXPECT_EQ(shape_of("k = Shape<start = 2, end = 3>(x)  t = Concat<axis = 0>(k, rest)  y = Reshape(s, t)").substr(0, 3),
            "[?,");
}

TEST(Inference, StaleAnnotationsAreNotBelieved) {
  EXPECT_EQ(after(R"((float[N,4] x) => (int64[2] y) <float[1,4] t> { t = Relu(x)  y = Shape(t) })",
                  {.adjust = [](auto& o) { o.add("verify", "false"); }}),
            "Shape");
}

TEST(Inference, ArithmeticThatWrapsAroundIsLeftToRun) {
  EXPECT_EQ(after("(int64[1] x) => (int64[1] y) <int64[1] k = {6364136223846793000}, int64[1] m = {1000}> { a = Mul(x, "
                  "k)  y = Mod(a, m) }"),
            "Mul Mod");
  EXPECT_EQ(after("(float[N] x) => (int64[1] y) <int64[1] k = {2147483647}> { s = Shape(x)  a = Add(s, k)  b = Cast<to "
                  "= 6>(a)  y = Cast<to = 7>(b) }"),
            "Shape Add Cast Cast");
}

TEST(Inference, ACarriedValueMayChangeItsRank) {
  EXPECT_THAT(after(R"((float[2] x) => (int64[3] ranks) <int64 n = {3}, bool t = {1}, int64[1] z = {0}> {
    y, ranks = Loop(n, t, x) <body = b (int64 i, bool c, float[K] v) => (bool more, next, int64 r) {
      more = Identity(c)  next = Unsqueeze(v, z)  h = Shape(v)  r = Size(h) }> })"),
              testing::HasSubstr("Size"));
}

TEST(Inference, ASizeBakedIntoAReshapeIsKnownEverywhere) {
  EXPECT_EQ(after("(float[B,S] x) => (float[B,1,5] y, int64[1] n) <int64[3] k = {0,1,5}> { y = Reshape(x, k)  n = "
                  "Shape<start = 1>(x) }"),
            "Reshape");
}

TEST(Inference, ProductsTeachEqualities) {
  EXPECT_EQ(
      after(
          R"((float[2,6] x, int64[1] n) => (float[2,3] y, int64[2] k) <float[6,3] w = {random}, int64[1] z = {0}, int64[1] a = {1}, int64[1] six = {6}> {
    e = Max(n, six)  t = Slice(x, z, e, a)  k = Shape(t)  y = MatMul(t, w) })"),
      "MatMul");
}

TEST(Inference, ASliceOfTheWholeExtentFromTheEndKeepsIt) {
  EXPECT_EQ(after("(float[N] x) => (float[N] y) <int64[1] end = {9223372036854775807}> { n = Shape(x)  start = Neg(n)  "
                  "s = Slice(x, start, end)  y = Relu(s) }"),
            "Relu");
}

}  // namespace
}  // namespace onnxsmith::test
