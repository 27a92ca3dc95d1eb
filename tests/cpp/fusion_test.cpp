#include "base/text.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const Setting cpu{.opset = 14, .target = "cpu"};

std::string graph(const std::string& body, const std::string& more_outputs = "") {
  return "(float[2,4,4] x, float[2,4,4] skip, float[1,4,4] shared) => (float[2,4,4] y" + more_outputs + R"()
      <float two = {2}, float three = {3}, float one = {1}, float half = {0.5}, float minus_half = {-0.5}, float eps = {0.01},
       float root2 = {1.4142135}, float inverse_root2 = {0.70710678}, float slope = {0.7978846}, float cubic = {0.044715},
       float quick = {1.702}, float[4] g = {random}, float[4] b = {random}, float[4,1] per_row = {random}> {)" +
         body + "}";
}

/// Makes n from `input`.
std::string normalize(const std::string& input, const std::string& axes = "-1") {
  return text(R"( m = ReduceMean<axes = [{1}]>({0})  d = Sub({0}, m)  p = Pow(d, two)  v = ReduceMean<axes = [{1}]>(p)
                  e = Add(v, eps)  s = Sqrt(e)  n = Div(d, s) )",
              input, axes);
}

const std::string affine = " t = Mul(g, n)  y = Add(t, b)";
const std::string mean_square = " p = Mul(x, x)  v = ReduceMean<axes = [2]>(p)  e = Add(eps, v) ";

TEST(LayerNorm, IsFusedWithOrWithoutItsParameters) {
  EXPECT_EQ(after(graph(normalize("x") + affine), cpu), "LayerNormalization");
  EXPECT_EQ(after(graph(normalize("x") + "y = Add(n, b)"), cpu), "LayerNormalization");
  EXPECT_EQ(after(graph(normalize("x", "1,2") + "y = Mul(n, half)"), cpu), "LayerNormalization");
}

TEST(LayerNorm, TakesOnlyWhatTheKernelCan) {
  EXPECT_EQ(after(graph(normalize("x") + "y = Mul(n, per_row)"), cpu), "LayerNormalization Mul");
  EXPECT_EQ(after(graph(normalize("x") + "t = Add(n, b)  y = Mul(t, g)"), cpu), "LayerNormalization Mul");
  EXPECT_EQ(after(graph(normalize("x") + affine, ", float[2,4,4] n"), cpu), "LayerNormalization Mul Add");
  EXPECT_THAT(after(graph(normalize("x", "1") + affine), cpu), Not(HasSubstr("Normalization")));
}

TEST(LayerNorm, CpuRaisesTheOpsetJustFarEnoughAndOnnxNeverDoes) {
  EXPECT_EQ(optimized(graph(normalize("x") + affine), cpu).model.opset(), 17);
  EXPECT_EQ(optimized(graph("y = Relu(x)"), cpu).model.opset(), 14);
  const auto [result, model] = optimized(graph(normalize("x") + affine), {.opset = 14});
  EXPECT_EQ(model.opset(), 14);
  EXPECT_EQ(result.after.nodes, 9);
  EXPECT_EQ(after(graph(normalize("x") + affine), {.opset = 17}), "LayerNormalization");
}

TEST(RmsNorm, IsFusedHoweverItDivides) {
  for (const char* division :
       {"s = Sqrt(e)  n = Div(x, s)", "s = Sqrt(e)  r = Reciprocal(s)  n = Mul(r, x)",
        "s = Sqrt(e)  r = Div(one, s)  n = Mul(x, r)", "r = Pow(e, minus_half)  n = Mul(x, r)"}) {
    const std::string norm = graph(mean_square + division + " y = Mul(n, g)");
    EXPECT_EQ(after(norm, {14, "cpu", [](auto& request) { request.add("opset", "23"); }}), "RMSNormalization")
        << division;
    // The one spelling that ONNX Runtime fuses when it loads the model.
    EXPECT_EQ(after(norm, cpu), "Pow ReduceMean Add Sqrt Div Mul") << division;
  }
  EXPECT_THAT(after(graph(mean_square + "s = Sqrt(e)  y = Div(skip, s)"), cpu), Not(HasSubstr("Pow")));
  EXPECT_THAT(after(graph(mean_square + "s = Sqrt(e)  r = Div(two, s)  y = Mul(x, r)"), cpu), Not(HasSubstr("Pow")));
}

TEST(RmsNorm, AbsorbsTheCastsOfHalfPrecision) {
  const std::string half = R"((float16[B,4] h) => (float16[B,4] y) <float eps = {0.01}, int64[1] last = {-1}> {
    x = Cast<to = 1>(h)  p = Mul(x, x)  v = ReduceMean(p, last)  e = Add(v, eps)  s = Sqrt(e)  n = Div(x, s)  y = Cast<to = 10>(n) })";
  EXPECT_EQ(after(half, {.opset = 23}), "RMSNormalization");
}

TEST(SkipNorm, TakesTheResidualTheBiasAndKeepsAVisibleSum) {
  const std::string residual = "u = Add(b, x)  sum = Add(skip, u)" + normalize("sum") + affine;
  EXPECT_EQ(after(graph(residual), cpu), "SkipLayerNormalization");
  EXPECT_EQ(after(graph(residual, ", float[2,4,4] sum"), cpu), "SkipLayerNormalization");
  EXPECT_EQ(after(graph(residual, ", float[2,4,4] u"), cpu), "Add SkipLayerNormalization");
  EXPECT_EQ(after(graph("z = Add(x, skip)  early = Exp(z)  p = Mul(z, z)  v = ReduceMean<axes = [2]>(p)  s = Sqrt(v)  "
                        "n = Div(z, s)  y = Add(n, early)"),
                  cpu),
            "SkipSimplifiedLayerNormalization Exp Add");
}

TEST(SkipNorm, NeedsMoreThanOneNameForTheBatchesOfItsOperands) {
  const std::string graph = R"((float[B,4,4] x, float[B,4,4] other) => (float[B,4,4] y) <float[4] g = {random}> {
      skip = Neg($source)  sum = Add(x, skip)  y = LayerNormalization(sum, g) })";
  EXPECT_EQ(after(with(graph, {{"source", "x"}}), {17, "cpu"}), "Neg SkipLayerNormalization");
  EXPECT_EQ(after(with(graph, {{"source", "other"}}), {17, "cpu"}), "Neg Add LayerNormalization");
}

TEST(Adoption, ASkipNormIsRunOnSizesThatItTakes) {
  EXPECT_THAT(after(R"((float[B,S,4] x, float[B,S,4] skip) => (float[B,S,4] y) <float[4] g = {random}> {
      y = com.microsoft.SkipLayerNormalization(x, skip, g) })"),
              Not(HasSubstr("Skip")));
}

TEST(SkipNorm, AWideSumWithOtherReadersIsFusedOnlyWhereThatIsFast) {
  const std::string wide =
      R"((float[3,2,256] a, float[3,2,256] b) => (float[3,2,256] y, float[3,2,256] sum) <float[256] g = {random}> {
    sum = Add(a, b)  y = LayerNormalization(sum, g) })";
  EXPECT_EQ(after(wide, {.target = "cpu"}), "Add LayerNormalization");
  const auto older = [](auto& request) { request.add("runtime_version", "1.26"); };
  EXPECT_EQ(after(wide, {.target = "cpu", .adjust = older}), "SkipLayerNormalization");
}

std::string wide_norm(const std::string& sum) {
  return R"((float[3,2,256] a, float[3,2,256] b, float[3,2,256] c) => (float[3,2,256] y)
      <float[256] g = {random}, float[256] bias = {random}> {)" +
         sum + " y = LayerNormalization(sum, g) }";
}

TEST(SkipNorm, AWideSumIsKeptFromTheSlowKernel) {
  for (const char* sum :
       {"u = Add(bias, a)  sum = Add(b, u)", "sum = Sum(a, bias, b)", "u = Add(a, b)  sum = Add(u, bias)"}) {
    EXPECT_EQ(after(wide_norm(sum), {.target = "cpu"}), "Add Add LayerNormalization") << sum;
    EXPECT_EQ(after(wide_norm(sum), {.target = "cuda"}), "SkipLayerNormalization") << sum;
  }
  EXPECT_EQ(after(wide_norm("sum = Add(a, b)"), {.target = "cpu"}), "Sum LayerNormalization");
  EXPECT_EQ(after(wide_norm("sum = Add(a, b)"), {.target = "cuda"}), "SkipLayerNormalization");
  EXPECT_EQ(after(wide_norm("sum = Add(a, b)")), "Add LayerNormalization");
}

TEST(SkipNorm, AWideRmsNormStaysApartFromItsSumWhereThatIsFaster) {
  const std::string wide = R"((float[3,2,256] a, float[3,2,256] b) => (float[3,2,256] y) <float[256] g = {random}> {
    sum = Add(a, b)  y = RMSNormalization(sum, g) })";
  EXPECT_EQ(after(wide, {23, "cpu"}), "Add RMSNormalization");
  EXPECT_EQ(after(wide, {23, "cuda"}), "SkipSimplifiedLayerNormalization");
}

TEST(SkipNorm, TakesNoOtherSum) {
  for (const char* sum : {"sum = Sum(a, b, c)", "sum = Sum(a, bias, b, c)", "sum = Sum(a, bias)"})
    EXPECT_EQ(after(wide_norm(sum), {.target = "cuda"}), "Sum LayerNormalization") << sum;
  EXPECT_EQ(after(wide_norm("u = Mul(a, b)  sum = Add(u, bias)"), {.target = "cuda"}), "Mul Add LayerNormalization");
}

TEST(SkipNorm, NeedsOperandsOfOneShape) {
  EXPECT_EQ(after(graph("sum = Add(shared, x)" + normalize("sum") + affine), cpu), "Add LayerNormalization");
}

const std::string erf_gelu = " d = Div(u, root2)  e = Erf(d)  a = Add(e, one)  m = Mul(u, a)  y = Mul(m, half)";
const std::string tanh_gelu = R"( p = Pow(u, three)  c = Mul(p, cubic)  s = Add(u, c)  k = Mul(slope, s)  t = Tanh(k)
                                  a = Add(one, t)  h = Mul(u, half)  y = Mul(h, a))";

TEST(Gelu, IsFusedInAnyOrderOfFactors) {
  EXPECT_EQ(after(graph("u = Neg(x)" + erf_gelu), cpu), "Neg Gelu");
  EXPECT_EQ(
      after(graph("d = Mul(inverse_root2, x)  e = Erf(d)  h = Mul(e, half)  a = Add(h, half)  y = Mul(a, x)"), cpu),
      "Gelu");
  EXPECT_EQ(after(graph("u = Neg(x)" + tanh_gelu), cpu), "Neg FastGelu");
  EXPECT_EQ(
      after(graph(R"(q = Mul(x, cubic)  r = Mul(q, x)  s = Add(r, one)  l = Mul(x, slope)  k = Mul(l, s)  t = Tanh(k)
                           a = Add(t, one)  h = Mul(a, half)  y = Mul(x, h))"),
            cpu),
      "FastGelu");
  EXPECT_EQ(after(graph("u = Neg(x)" + tanh_gelu), {.opset = 20}), "Neg Gelu");
}

TEST(Gelu, TakesABiasAlongTheLastAxis) {
  EXPECT_EQ(after(graph("u = Add(x, b)" + erf_gelu), cpu), "BiasGelu");
  EXPECT_EQ(after(graph("u = Add(b, x)" + tanh_gelu), cpu), "FastGelu");
  EXPECT_EQ(after(graph("u = Add(x, per_row)" + erf_gelu), cpu), "Add Gelu");
}

TEST(Gelu, NeedsTheRightConstantsAndOperand) {
  EXPECT_THAT(after(graph("d = Div(x, quick)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half)"), cpu),
              HasSubstr("Erf"));
  EXPECT_THAT(after(graph("d = Div(x, root2)  e = Erf(d)  a = Add(e, one)  m = Mul(skip, a)  y = Mul(m, half)"), cpu),
              HasSubstr("Erf"));
}

TEST(Swish, CoversSiluAndQuickGelu) {
  EXPECT_EQ(after(graph("s = Sigmoid(x)  y = Mul(s, x)"), cpu), "QuickGelu");
  EXPECT_EQ(after(graph("k = Mul(x, quick)  s = Sigmoid(k)  y = Mul(x, s)"), cpu), "QuickGelu");
  EXPECT_EQ(after(graph("s = Sigmoid(x)  y = Mul(s, skip)"), cpu), "Sigmoid Mul");
  EXPECT_EQ(after(graph("s = Sigmoid(x)  y = Mul(s, x)")), "Sigmoid Mul");
}

TEST(Adoption, TargetOnnxMakesFusedOperatorsStandard) {
  const auto [result, model] = optimized(graph(R"(n, , , sum = com.microsoft.SkipLayerNormalization(x, skip, g, b, b)
    r = SimplifiedLayerNormalization<epsilon = 0.1, axis = -1>(sum, g)  f = com.microsoft.FastGelu(n, b)
    e = com.microsoft.BiasGelu(r, b)  q = com.microsoft.QuickGelu(f)  y = Add(q, e))"),
                                         {.opset = 14});
  EXPECT_THAT(operators_of(*model.graph), Not(testing::ContainsRegex("Gelu|Norm")));
  EXPECT_EQ(model.opsets.entries().size(), 1U);
}

TEST(RuntimeVersion, KeepsToWhatThatReleaseHas) {
  const auto on = [](const char* version) {
    return Setting{.opset = 20,
                   .adjust = [=](auto& request) { request.add("target", "cpu").add("runtime_version", version); }};
  };
  const std::string body = "sum = Add(x, skip)  n = LayerNormalization(sum, g)  s = Sigmoid(n)  y = Mul(s, n)";
  EXPECT_EQ(after(graph(body), on("1.20.1")), "SkipLayerNormalization QuickGelu");
  const auto [result, model] = optimized(graph(body), on("1.13"));
  EXPECT_EQ(operators_of(*model.graph), "Add LayerNormalization Sigmoid Mul");
  EXPECT_EQ(model.opset(), 17);
  EXPECT_EQ(model.ir_version, 8);
}

}  // namespace
}  // namespace onnxsmith::test
