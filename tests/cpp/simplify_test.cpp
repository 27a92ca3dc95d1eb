#include <ranges>

#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::HasSubstr;

TEST(DeadNodes, GoWithTheirWeights) {
  const auto [result, model] =
      optimized("(float[2] x) => (float[2] y) <float[2] w = {random}> { d = Mul(x, w)  e = Exp(d)  y = Relu(x) }");
  EXPECT_EQ(operators_of(*model.graph), "Relu");
  EXPECT_THAT(model.graph->initializers(), testing::IsEmpty());
}

TEST(DeadNodes, ASubgraphsCaptureKeepsANodeAlive) {
  EXPECT_EQ(after(R"((float[2] x, bool c) => (float[2] y) { t = Exp(x)
    y = If(c) <then_branch = a () => (float[2] r) { d = Sin(t)  r = Abs(t) }, else_branch = b () => (float[2] n) { n = Neg(x) }> })"),
            "Exp If[Abs|Neg]");
}

TEST(Duplicates, MergeEvenWithSwappedOperands) {
  EXPECT_EQ(after("(float[2] a, float[2] b) => (float[2] y) { s = Add(a, b)  t = Add(b, a)  y = Mul(s, t) }"),
            "Add Mul");
  EXPECT_EQ(after("(float[2] a, float[2] b) => (float[2] y) { s = Sub(a, b)  t = Sub(b, a)  y = Mul(s, t) }"),
            "Sub Sub Mul");
  EXPECT_EQ(after("(float[2] x) => (float[2] y) { s = Elu<alpha = 1.0>(x)  t = Elu<alpha = 2.0>(x)  y = Mul(s, t) }"),
            "Elu Elu Mul");
}

TEST(Duplicates, RandomOperatorsStayApartAndVerify) {
  EXPECT_EQ(after("(float[9] x) => (float[9] y) { s = RandomNormalLike(x)  t = RandomNormalLike(x)  y = Sub(s, t) }"),
            "RandomNormalLike RandomNormalLike Sub");
  const auto [result, model] =
      optimized("(float[9] x) => (float[9] y) { d = RandomUniformLike(x)  y = RandomNormal<shape = [9]>() }");
  EXPECT_EQ(operators_of(*model.graph), "RandomNormal");
  EXPECT_EQ((*model.graph->begin()).attribute("seed"), nullptr);
}

TEST(Duplicates, EqualWeightsInTwoBranchesAreStoredOnce) {
  std::string numbers = "1";
  for (int i = 1; i < 100; ++i) numbers += "," + std::to_string(i);
  const auto branch = [&](const std::string& n, const std::string& last) {
    return "g () => (float[101] r" + n + ") <float[101] w" + n + " = {" + numbers + "," + last + "}> { r" + n +
           " = Mul(x, w" + n + ") }";
  };
  const auto weight_bytes = [&](const std::string& last) {
    return optimized("(float[101] x, bool c) => (float[101] y) { y = If(c) <then_branch = " + branch("1", "7") +
                     ", else_branch = " + branch("2", last) + "> }")
        .result.after.weight_bytes;
  };
  EXPECT_EQ(weight_bytes("7"), 404U);
  EXPECT_EQ(weight_bytes("8"), 808U);
}

TEST(Identities, AreRemoved) {
  EXPECT_EQ(after(R"((float[N,4] x) => (float[N,4] y)
      <int64[2] same = {0,4}, int64[4] none = {0,0,0,0}, int64[1] z = {0}, int64[1] end = {9223372036854775807}, float one = {1}> {
    a = Identity(x)  b = Dropout(a)  c = Cast<to = 1>(b)  d = Reshape(c, same)  e = Pad(d, none)  f = Slice(e, z, end)
    g = Transpose<perm = [0,1]>(f)  h = Concat<axis = 0>(g)  i = Mul(one, h)  j = Neg(i)  k = Neg(j)  y = Relu(k) })"),
            "Relu");
}

TEST(Identities, AnUnchangedShapeIsNotEnough) {
  EXPECT_EQ(after("(float[3,3] x) => (float[3,3] y) { y = Transpose(x) }"), "Transpose");
  EXPECT_EQ(after("(float[3] x) => (float[3] y) <int64[2] p = {1,-1}> { y = Pad(x, p) }"), "Pad");
  EXPECT_EQ(after("(float[N] x) => (float[N] y) <int64[1] m = {-1}, int64[1] e = {-9223372036854775807}, int64[1] z = "
                  "{0}> { y = Slice(x, m, e, z, m) }"),
            "Slice");
  EXPECT_EQ(after("(float[N,1] x) => (float[N,3] y) <float[3] z = {0,0,0}> { y = Add(x, z) }"), "Add");
  EXPECT_EQ(after("(float[3] x) => (float[3] y) <float z = {0}> { y = Sub(z, x) }"), "Sub");
}

TEST(Identities, AZeroFillAndADecidedWhereVanish) {
  EXPECT_EQ(after(R"((float[N,3] x) => (float[N,3] y) <float z = {0}, bool yes = {1}> { k = Shape(x)
    f = ConstantOfShape<value = float[1] {5}>(k)  m = Mul(f, z)  t = Add(x, m)  e = Exp(x)  w = Where(yes, t, e)  y = Relu(w) })"),
            "Relu");
}

TEST(Outputs, KeepTheirNamesWhenTheirProducersVanish) {
  const auto [result, model] =
      optimized(R"((float[2] x) => (float[2] a, float[2] b, float[2] same, float[2] k, float[2] l)
      <float[2] c = {1,2}> { a = Relu(x)  b = Relu(x)  same = Identity(x)  k = Neg(c)  l = Neg(c) })");
  EXPECT_EQ(operators_of(*model.graph), "Relu Identity Identity");
  EXPECT_THAT(model.graph->ports | std::views::transform(&Port::name) | std::ranges::to<std::vector>(),
              testing::ElementsAre("a", "b", "same", "k", "l"));
}

TEST(Folding, ComputesConstants) {
  EXPECT_EQ(after(R"((float[2,4] x) => (float[2,6] y) <float[3,4] w = {random}, float[3] g = {random}> {
    t = Transpose(w)  s = Mul(t, g)  e = Exp(s)  both = Concat<axis = 1>(s, e)  y = MatMul(x, both) })"),
            "MatMul");
}

TEST(Folding, NeverInflates) {
  EXPECT_EQ(after("(float[99,99] x) => (float[99,99] y) <int64[2] k = {99,99}> { f = ConstantOfShape<value = float[1] "
                  "{2}>(k)  y = Pow(f, x) }"),
            "ConstantOfShape Pow");
  EXPECT_EQ(after(R"((int64[2] i, float[2,20] x) => (float[2,20] e, float[2,30] y) <float[30,20] w = {random}> {
    e = Gather(w, i)  t = Transpose(w)  y = MatMul(x, t) })"),
            "Gather Transpose MatMul");
}

TEST(Folding, PassesThroughALargeValueToASmallOne) {
  EXPECT_EQ(after(R"((float[1] x) => (float[1,1] y) <int64[2] k = {99,99}> {
    f = ConstantOfShape<value = float[1] {2}>(k)  s = ReduceSum(f)  y = Mul(x, s) })"),
            "Mul");
}

TEST(Folding, CutsASharedWeightWhenAllOfItsReadersFold) {
  EXPECT_EQ(
      after(
          R"((float[1,20] x) => (float[1,20] y) <float[40,20] w = {random}, int64[1] a = {0}, int64[1] b = {20}, int64[1] c = {40}> {
    top = Slice(w, a, b)  bottom = Slice(w, b, c)  t = MatMul(x, top)  y = MatMul(t, bottom) })"),
      "MatMul MatMul");
}

TEST(Folding, KeepsQuantizationPairs) {
  EXPECT_EQ(after(R"((float[1,4] x) => (float[1,4] y) <float[4,4] w = {random}, float s = {0.01}, int8 z = {0}> {
    q = QuantizeLinear(w, s, z)  d = DequantizeLinear(q, s, z)  y = MatMul(x, d) })"),
            "QuantizeLinear DequantizeLinear MatMul");
}

TEST(Folding, LeavesADivisionByZeroAlone) {
  const Setting unchecked{.adjust = [](auto& request) { request.add("verify", "false"); }};
  EXPECT_EQ(after("() => (int64 y) <int64 a = {1}, int64 z = {0}> { y = Div(a, z) }", unchecked), "Div");
}

TEST(Folding, AnInitializerThatIsAnInputStaysOverridable) {
  const std::string graph =
      "(float[2] x, float[2] s) => (float[2] y) <float[2] s = {1,1}> { r = Sqrt(s)  y = Mul(x, r) }";
  const auto [result, model] = optimized(graph);
  EXPECT_EQ(operators_of(*model.graph), "Sqrt Mul");
  EXPECT_THAT(result.warnings,
              testing::ElementsAre(testing::Field(&Diagnostic::text, HasSubstr("--freeze-initializers"))));
  EXPECT_EQ(after(graph, {.adjust = [](auto& request) { request.add("freeze_initializers"); }}), "Identity");
}

const std::string split_heads = R"((float[B,S,8] x) => (float[B,S,2,4] y)
    <int64 i0 = {0}, int64 i1 = {1}, int64 i2 = {2}, int64[1] z = {0}, int64[1] two = {2}> {
  k = Shape(x)  b = Gather(k, i0)  s = Gather(k, i1)  w = Gather(k, i2)  h = Div(w, i2)
  b1 = Unsqueeze(b, z)  s1 = Unsqueeze(s, z)  h1 = Unsqueeze(h, z)  t = Concat<axis = 0>(b1, s1, two, h1)  y = Reshape(x, t) })";

TEST(Sizes, ArithmeticGoesAndAxesStayDynamic) {
  const auto [result, model] = optimized(split_heads);
  EXPECT_EQ(operators_of(*model.graph), "Reshape");
  EXPECT_EQ(to_string(*model.graph->ports[0].declaration.type), "float[B, S, 2, 4]");
}

TEST(Sizes, PinsAreCarriedToTheOutputs) {
  const auto [result, model] =
      optimized(split_heads, {.adjust = [](auto& request) { request.add("shapes", "x=?x5x8").add("dims", "B=3"); }});
  EXPECT_EQ(to_string(*model.graph->ports[0].declaration.type), "float[3, 5, 2, 4]");
}

TEST(Sizes, TheSameSizeIsComputedOnce) {
  EXPECT_EQ(after(R"((float[B,S] x) => (int64 y) <int64 i0 = {0}, int64 i1 = {1}> {
    t = Transpose(x)  k = Shape(x)  l = Shape(t)  a = Gather(k, i1)  b = Gather(l, i0)  y = Mul(a, b) })"),
            "Shape Gather Mul");
}

TEST(Sizes, NoMinusOneIsPutBesideASizeThatMayBeZero) {
  EXPECT_THAT(after(R"((float[N,H,W] x) => (float[N,M] y) {
    n = Shape<end = 1>(x)  k = Shape<start = 1>(x)  m = ReduceProd(k)  t = Concat<axis = 0>(n, m)  y = Reshape(x, t) })"),
              HasSubstr("Concat"));
}

TEST(Sizes, ExpandsIdiomIsSeenThrough) {
  EXPECT_EQ(
      after(R"((float[B,1] x) => (float[B,3] y) <int64[1] three = {3}, int64[2] ones = {1,1}, int64 minus = {-1}> {
    b = Shape<end = 1>(x)  t = Concat<axis = 0>(b, three)  e = Equal(t, minus)  w = Where(e, ones, t)  y = Expand(x, w) })"),
      "Expand");
}

TEST(Inlining, AConstantIfBecomesItsBranch) {
  EXPECT_EQ(
      after(R"((float[N,3] x) => (float[N,3] y) <int64[1] three = {3}> { k = Shape<start = 1>(x)  c = Equal(k, three)
    y = If(c) <then_branch = a () => (float[N,3] r) <float w = {2}> { k2 = Mul(x, w)  r = Abs(k2) },
               else_branch = b () => (float[N,3] n) { n = Neg(x) }> })"),
      "Mul Abs");
}

TEST(Inlining, EachCallBindsAttributesAnew) {
  const auto [result, model] =
      optimized(R"((float[8] x) => (float[8] y) { t = local.Leak<slope = 0.3>(x)  y = local.Leak(t) }
    <domain: "local", opset_import: ["" : 17]>
    Leak <slope: float = 0.9> (i) => (o) { t = LeakyRelu<alpha: float = @slope>(i)  o = Neg(t) })");
  EXPECT_EQ(operators_of(*model.graph), "LeakyRelu Neg LeakyRelu Neg");
  EXPECT_TRUE(model.functions.empty());
  EXPECT_EQ(model.opsets.version("local"), 0);
}

TEST(Subgraphs, AreSimplifiedButCarriedValuesAreNotConstants) {
  EXPECT_EQ(
      after(R"((float[2] x) => (float[2] y) <int64 n = {3}, bool yes = {1}, float[2] start = {0.5,1}, float one = {1}> {
    y = Loop(n, yes, start) <body = b (int64 i, bool go, float[2] s) => (bool more, float[2] next) {
      more = Identity(go)  k = Exp(start)  d = Mul(s, k)  e = Mul(d, one)  next = Add(e, x) }> })"),
      "Loop[Mul Add Identity]");
}

TEST(Driver, ALongChainOverflowsNoStack) {
  std::string body;
  for (int i = 0; i < 50000; ++i) body += std::format("v{} = Relu(v{})\n", i + 1, i);
  EXPECT_EQ(after("(float[2] v0) => (float[2] y) {" + body + "y = Neg(v0) }",
                  {.adjust = [](auto& o) { o.add("verify", "false"); }}),
            "Neg");
}

TEST(Driver, ADisabledRuleDoesNotFire) {
  EXPECT_EQ(after("(float[2] x) => (float[2] y) { t = Identity(x)  y = Relu(t) }",
                  {.adjust = [](auto& request) { request.add("disable", "remove-identities"); }}),
            "Identity Relu");
}

}  // namespace
}  // namespace onnxsmith::test
