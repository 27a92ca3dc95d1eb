#include <algorithm>

#include "base/text.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using Parts = std::map<std::string, std::string>;

/// A feed-forward block with its residual sum and norm, of which `pick` reads some positions.
std::string block(Parts parts) {
  parts.insert({{"x", "B,S,8"},
                {"y", "B,8"},
                {"outputs", ""},
                {"middle", "a = Relu(h)"},
                {"more", ""},
                {"pick", "y = Gather<axis = 1>(n, i0)"}});
  return with(R"((float[$x] x) => (float[$y] y$outputs)
      <float[8,8] w1 = {random}, float[8,8] w2 = {random}, float[8] g = {positive}, float[8] b = {random},
       float[6,8] places = {random}, float[6,6,1] taps = {random}, int64 i0 = {0}, int64 i2 = {2}, int64 last = {-1},
       int64[1] a0 = {0}, int64[1] a1 = {1}, int64[1] a2 = {2}, int64[1] a3 = {3}, int64[1] back = {-1},
       int64[1] end = {9223372036854775807}> {
    h = MatMul(x, w1)  $middle  o = MatMul(a, w2)  r = Add(o, x)  n = LayerNormalization(r, g, b)  $pick  $more })",
              parts);
}

TEST(Prune, PicksAheadOfPositionWiseWork) {
  const std::string work = "MatMul Relu MatMul Add LayerNormalization";
  EXPECT_EQ(after(block({})), "Gather " + work + " Gather");
  EXPECT_EQ(after(block({{"pick", "y = Gather<axis = -2>(n, last)"}})), "Gather " + work + " Gather");
  EXPECT_EQ(after(block({{"y", "B,T,8"}, {"pick", "y = Slice(n, back, end, a1)"}})), "Slice " + work);
  EXPECT_EQ(after(block({{"x", "B,6,8"}, {"y", "B,2,8"}, {"pick", "y = Slice(n, a1, a3, a1)"}})), "Slice " + work);
  EXPECT_EQ(after(block({{"y", "S,8"}, {"pick", "y = Gather(n, i0)"}})), "Gather " + work + " Gather");
}

TEST(Prune, PicksFromConstantsAndFollowsTheAxis) {
  EXPECT_EQ(after(block({{"x", "B,6,8"}, {"middle", "a = Mul(h, places)"}, {"pick", "y = Gather<axis = 1>(n, i2)"}})),
            "Gather MatMul Mul MatMul Add LayerNormalization Gather");
  EXPECT_THAT(after(block({{"pick", "t = Transpose<perm = [1,0,2]>(n)  y = Gather(t, i0)"}})),
              testing::StartsWith("Gather MatMul Relu"));
  EXPECT_THAT(after(block({{"middle", "m = ReduceMax<axes = [2]>(h)  a = Sub(h, m)"}})),
              testing::StartsWith("Gather MatMul ReduceMax"));
}

TEST(Prune, FollowsPositionsThroughFlattenedRowsAndSplits) {
  for (const char* middle :
       {"shape = Shape(x)  flat = Flatten<axis = 2>(h)  g2 = Gemm(flat, w2, b)  a = Reshape(g2, shape)",
        "l, u = Split<axis = 2>(h)  e = Mul(l, u)  a = Concat<axis = 2>(e, l)", "a = Softmax<axis = 2>(h)"}) {
    EXPECT_THAT(after(block({{"middle", middle}})), testing::Not(testing::ContainsRegex("MatMul.*Gather.*MatMul")))
        << middle;
  }
  // Half of a Split that is read whole.
  EXPECT_THAT(after(block({{"middle", "l, u = Split<axis = 2>(h)  a = Concat<axis = 2>(l, l)"},
                           {"outputs", ", float[B,S,4] u"}})),
              testing::StartsWith("MatMul Split"));
}

TEST(Prune, StopsAtWorkAcrossPositions) {
  for (const char* middle :
       {"m = ReduceMean<axes = [1]>(h)  a = Sub(h, m)", "a = Softmax<axis = 1>(h)", "a = Conv(h, taps)",
        "one = Constant<value_int = 1>()  a = CumSum(h, one)", "a = LayerNormalization<axis = 1>(h, places)"}) {
    const std::string left = after(block({{"x", "B,6,8"}, {"middle", middle}}));
    EXPECT_THAT(left, testing::StartsWith("MatMul")) << middle;
    EXPECT_THAT(left, testing::ContainsRegex("Gather.* MatMul")) << middle;
  }
}

TEST(Prune, LeavesWhatOthersReadAndWhatGainsNothing) {
  const std::string whole = "MatMul Relu MatMul Add LayerNormalization ";
  EXPECT_EQ(after(block({{"outputs", ", float[B,S,8] n"}})), whole + "Gather");
  EXPECT_EQ(after(block({{"outputs", ", float[B,8] z"}, {"more", "z = Gather<axis = 1>(n, last)"}})),
            whole + "Gather Gather");
  EXPECT_EQ(after(block({{"outputs", ", float[B,S,8] a"}})),
            "MatMul Relu Gather MatMul Gather Add LayerNormalization Gather");
  EXPECT_EQ(after(block({{"y", "B,S"}, {"pick", "y = Gather<axis = 2>(n, i0)"}})), whole + "Gather");
  EXPECT_EQ(after(block({{"y", "B,T,8"}, {"pick", "y = Slice(n, a1, end, a1)"}})), whole + "Slice");
  EXPECT_EQ(after(block({{"y", "B,T,8"}, {"pick", "y = Slice(n, a2, a3, a1)"}})), whole + "Slice");
}

TEST(Prune, KeepsALayerBesideItsDequantizeLinear) {
  EXPECT_EQ(after(block({{"middle", R"(step = Constant<value_float = 0.1>()
      levels = QuantizeLinear(h, step)  a = DequantizeLinear(levels, step))"}})),
            "MatMul QuantizeLinear DequantizeLinear MatMul Add LayerNormalization Gather");
}

/// One head of attention, of which one position is read.
std::string attention(const std::string& mask, const std::string& index) {
  return with(R"((float[B,S,8] x, int64[B,S] mask) => (float[B,8] y)
      <float[8,8] wq = {random}, float[8,8] wk = {random}, float[8,8] wv = {random}, float scale = {0.3},
       float lowest = {-3.4028235e38}, int64 at = {$index}, int64 i0 = {0}, int64 i1 = {1}, int64[1] a1 = {1}> {
    q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)  kt = Transpose<perm = [0,2,1]>(k)  raw = MatMul(q, kt)
    s = Mul(raw, scale)  $mask  p = Softmax(m)  c = MatMul(p, v)  y = Gather<axis = 1>(c, at) })",
              {{"mask", mask}, {"index", index}});
}

TEST(Prune, AttentionGetsOnlyTheQueriesThatAreRead) {
  const std::string padding = "row = Unsqueeze(mask, a1)  keep = Cast<to = 9>(row)  m = Where(keep, s, lowest)";
  const std::string causal = R"(shape = Shape(x)  n = Gather(shape, i1)  keys = Range(i0, n, i1)
      column = Unsqueeze(keys, a1)  seen = LessOrEqual(keys, column)  m = Where(seen, s, lowest))";
  for (const std::string& mask : {std::string("m = Identity(s)"), padding, causal}) {
    for (const char* index : {"0", "-1"}) {
      Optimized done = optimized(attention(mask, index), {.target = "cpu"});
      const Inference inference(done.model);
      const auto fused = std::ranges::find(*done.model.graph, "com.microsoft::MultiHeadAttention", &Node::kind);
      ASSERT_NE(fused, done.model.graph->end()) << mask;
      EXPECT_EQ((*(*fused).input(0)->facts.shape)[1], Dim(1)) << mask;
    }
  }
}

TEST(Prune, AMaskIsComputedOnceForAllQueriesOnlyIfItIsTheSameForThem) {
  const auto narrows = [](const std::string& last) {
    const std::string mask = R"(row = Unsqueeze(mask, a1)  shape = Shape(raw)  wide = Expand(row, shape)
        column = Transpose<perm = [0,2,1]>(row))" +
                             last + " keep = Cast<to = 9>(both)  m = Where(keep, s, lowest)";
    return std::ranges::contains(optimized(attention(mask, "0"), {.target = "cpu"}).result.edits,
                                 "narrow-attention-mask", &Edit::rule);
  };
  EXPECT_TRUE(narrows(" both = Mul(wide, wide)"));
  EXPECT_FALSE(narrows(" both = Mul(row, column)"));
}

TEST(Prune, RandomBlocksKeepTheirResults) {
  const std::vector<std::string> middles{"a = Tanh(h)",
                                         "a = Mul(h, x)",
                                         "a = Add(h, places)",
                                         "t = Transpose<perm = [0,2,1]>(h)  u = MatMul(h, t)  a = MatMul(u, h)",
                                         "m = ReduceMin<axes = [0]>(h)  a = Add(h, m)",
                                         "m = ReduceMean<axes = [1]>(h)  a = Mul(h, m)",
                                         "c = Less(h, x)  a = Where(c, h, b)"};
  Random random(16);
  int pruned = 0;
  constexpr int rounds = 30;
  for (int round = 0; round < rounds; ++round) {
    const int64_t axis = random.between(0, 1);
    const int64_t index = axis == 0 ? random.between(-4, 3) : random.between(-6, 5);
    const Optimized done = optimized(
        block({{"x", "4,6,8"},
               {"y", axis == 0 ? "6,8" : "4,8"},
               {"middle", middles[random.between(0, std::ssize(middles) - 1)]},
               {"pick", text("at = Constant<value_int = {}>()  y = Gather<axis = {}>(n, at)", index, axis)}}));
    pruned += std::ranges::contains(done.result.edits, "skip-unread-positions", &Edit::rule) ? 1 : 0;
  }
  EXPECT_EQ(pruned, rounds);
}

}  // namespace
}  // namespace onnxsmith::test
