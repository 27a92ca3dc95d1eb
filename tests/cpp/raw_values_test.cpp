#include "analysis/raw_values.h"

#include "analysis/inference.h"
#include "base/text.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

/// The names of the raw values, sorted.
std::string raw_in(const std::string& graph) {
  Model model = parse_model(graph);
  const Inference inference(model);
  std::set<std::string> names;
  for (const auto& [value, raw] : find_raw_values(model)) names.insert(value->name);
  return join(std::vector(names.begin(), names.end()), " ");
}

std::string raw_in_body(const std::string& body) {
  return raw_in(R"((float[N,8] x, int64[N] ids) => (float y) <float[8,8] w = {random}, float[8,8] u = {random},
      float[8] b = {random}, float[8] g = {positive}, float one = {1}, float large = {32768}> {)" +
                body + "}");
}

TEST(RawValues, ReachUpToWhatTamesThem) {
  const std::map<std::string, std::string> cases{
      {"h = MatMul(x, w)  a = Abs(h)  e = Add(a, one)  l = Log(e)  y = MatMul(l, u)", "a e h x"},
      {"h = MatMul(x, w)  p = Mul(h, h)  m = MatMul(p, u)  c = Max(m, one)  y = Log(c)", "c h m p x"},
      {"h = MatMul(x, w)  p = Mul(h, h)  y = MatMul(p, u)", "h p x y"},
      {"h = Gemm(x, w, b)  n = LayerNormalization(h, g)  y = MatMul(n, u)", "h x"},
      {"m = ReduceL2(x)  n = Div(x, m)  y = MatMul(n, w)", "m x"},
      {"m = ReduceL2(x)  r = Reciprocal(m)  n = Mul(x, r)  y = MatMul(n, w)", "m r x"},
      {"n = Div(x, large)  y = MatMul(n, w)", "x"},
      {"t = Transpose(x)  c = Greater(t, one)  y = Cast<to = 1>(c)", "t x"},
      {"r = RandomNormalLike(x)  d = Add(x, r)  y = LayerNormalization(d, g)", "d x"},
      {"e = Gather(w, ids)  c = Concat<axis = 0>(x, e)  y = LayerNormalization(c, g)", "c x"},
      {"h = Gemm(x, w, b)  y = Sign(h)", "h x"},
      {"h = MatMul(x, w)  r = Relu(h)  k = MatMul(r, u)  y = LayerNormalization(k, g)", "h k r x"},
      {"h = MatMul(x, w)  p = Mul(h, h)  m = Sqrt(p)  y = MatMul(m, u)", "h m p x y"},
      {"c = Sub(x, large)  y = Div(c, g)", "c x"}};
  for (const auto& [body, raw] : cases) EXPECT_EQ(raw_in_body(body), raw) << body;
}

TEST(RawValues, IncludeASpectrumWhateverCameBefore) {
  EXPECT_EQ(raw_in_body("t = Tanh(x)  n = Sin(t)  h = Gemm(n, w, b)  p = Mul(h, h)  y = Log(p)"), "h n p");
  EXPECT_EQ(raw_in_body("t = Tanh(x)  h = MatMul(t, w)  s = Softmax(h)  y = Log(s)"), "");
}

TEST(RawValues, EndWhereTheModelHasSetTheScale) {
  for (const char* body :
       {"h = MatMul(x, w)  y = Relu(h)", "h = MatMul(x, w)  s = Sigmoid(h)  y = Log(s)",
        "h = Gemm(x, w, b)  i = Gemm(h, u, b)  j = Gemm(i, w, b)  k = Gemm(j, u, b)  y = LayerNormalization(k, g)",
        "n = LayerNormalization(x, g)  h = MatMul(n, w)  y = Add(x, h)",
        "e = Gather(w, ids)  s = Add(x, e)  y = LayerNormalization(s, g)"})
    EXPECT_EQ(raw_in_body(body), "") << body;
}

TEST(RawValues, AreFoundBehindIntegersBranchesAndFoldedNorms) {
  EXPECT_EQ(raw_in(R"((int16[N,2] pcm) => (float y) <float[2,2] w = {random}>
      { x = Cast<to = 1>(pcm)  h = MatMul(x, w)  a = Abs(h)  y = Log(a) })"),
            "a h pcm x");
  EXPECT_EQ(raw_in(R"((float[N] x, bool c) => (float y) { r = If(c) <then_branch = a() => (float[N] p) { p = Abs(x) },
      else_branch = b() => (float[N] q) { q = Relu(x) }>  y = Log(r) })"),
            "p q r x");
  EXPECT_EQ(raw_in("(float[N,2] x) => (float y) <float[2,2] w = {0.5, -1, 2e-6, 1e-6}> { y = MatMul(x, w) }"), "x");
}

TEST(RawValues, IncludeTheContextThatAStreamHandsBack) {
  EXPECT_EQ(
      raw_in(R"((float[2] context, float[6] x) => (float y, float[2] next) <int64[1] from = {6}, int64[1] to = {8}>
      { all = Concat<axis = 0>(context, x)  next = Slice(all, from, to)  a = Abs(all)  y = Log(a) })"),
      "a all context next x");
}

}  // namespace
}  // namespace onnxsmith::test
