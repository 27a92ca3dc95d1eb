#include <numeric>

#include "algebra/minimum_cut.h"
#include "algebra/transpose_search.h"
#include "base/text.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Optimized prepared(const std::string& graph, int opset = 17, const std::vector<std::string>& dims = {}) {
  return optimized(graph, {opset, "rk3588", [&](Request& request) {
                             request.set("dims", dims);
                             request.add("allow_misfits");
                           }});
}

std::string misfits_in(const Optimized& done) {
  std::vector<std::string> reasons;
  for (const NpuFit::Finding& each : done.result.npu->after.misfits) reasons.push_back(each.reason);
  return join(reasons, "; ");
}

/// The operators that are left, which must all fit.
std::string fitted(const std::string& graph, int opset = 17) {
  const Optimized done = prepared(graph, opset);
  EXPECT_EQ(misfits_in(done), "") << graph;
  EXPECT_EQ(done.result.npu->after.tensors_above_rank, 0) << graph;
  return operators_of(*done.model.graph);
}

std::string on_image(const std::string& body, const std::string& constants = "") {
  return "(float[1,4,6,8] x, float[1,4,6,8] z) => (float[?,?,?,?] y) <float one = {1}, float four = {4}" + constants +
         "> {" + body + "}";
}

TEST(NpuSpellings, ReplaceWhatWouldFallToTheCpu) {
  const std::vector<std::pair<std::string, std::string>> cases{{"y = Softsign(x)", "Abs Add Div"},
                                                               {"y = Selu(x)", "Elu Mul"},
                                                               {"y = Celu<alpha=2.0>(x)", "Div Elu Mul"},
                                                               {"y = Mish(x)", "Softplus Tanh Mul"},
                                                               {"y = Mean(x, z)", "Sum Div"},
                                                               {"y = Min(x, one)", "Clip"},
                                                               {"y = Max(one, x)", "Clip"},
                                                               {"y = Min(x, z)", "Neg Neg Max Neg"},
                                                               {"y = Pow(x, four)", "Pow Pow"},
                                                               {"r = Reciprocal(z)  y = Mul(r, x)", "Div"},
                                                               {"a = Abs(x)  r = Sqrt(a)  y = Div(one, r)", "Abs Pow"},
                                                               {"y = ReduceL1(x)", "Abs ReduceSum"},
                                                               {"y = ReduceSumSquare(x)", "Mul ReduceSum"}};
  for (const auto& [body, operators] : cases) EXPECT_EQ(fitted(on_image(body), 18), operators);
  EXPECT_EQ(fitted(on_image("y = Tile(x, r)", ", int64[4] r = {1, 1, 2, 1}")), "Concat");
  EXPECT_THAT(fitted(on_image("y = SpaceToDepth<blocksize=2>(x)")), HasSubstr("Transpose"));
  EXPECT_EQ(fitted(on_image("y = Slice(x, s, e, a, t)",
                            ", int64[1] s = {1}, int64[1] e = {99}, int64[1] a = {3}, int64[1] t = {2}")),
            "Reshape Slice Reshape");
  EXPECT_THAT(fitted(on_image("y = GroupNormalization<num_groups=2>(x, g, g)", ", float[2] g = {random}"), 18),
              HasSubstr("InstanceNormalization"));
}

TEST(NpuSpellings, WhatHasNoneIsListedWithItsLimit) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"y = Reciprocal(x)", "the NPU has no such operator"},
      {"y = Erf(x)", "only within a GELU"},
      {"y = Celu<alpha=-2.0>(x)", "the NPU has no such operator"},
      {"y = Asinh(x)", "the compiler has no such operator"},
      {"a = Abs(x)  y = Pow(a, z)", "the exponent must be"}};
  for (const auto& [body, reason] : cases) EXPECT_THAT(misfits_in(prepared(on_image(body))), HasSubstr(reason));
  const std::string uneven = ", int64[1] s = {0}, int64[1] e = {8}, int64[1] a = {3}, int64[1] t = {3}";
  EXPECT_EQ(misfits_in(prepared(on_image("y = Slice(x, s, e, a, t)", uneven))), "its steps must be 1");
  EXPECT_THAT(misfits_in(prepared("(float[N] x) => (float[N] y) { y = Relu(x) }")), HasSubstr("pin it"));
}

TEST(NpuSpellings, NormsAndGeluAreAsTheCompilerKnowsThem) {
  EXPECT_EQ(fitted(on_image("y = Gelu(x)"), 20), "Div Erf Add Mul Mul");
  EXPECT_EQ(fitted(on_image("y = com.microsoft.BiasGelu(x, b)", ", float[8] b = {random}")), "Add Div Erf Add Mul Mul");
  const Optimized done = prepared(on_image("y = LayerNormalization(x, g)", ", float[8] g = {random}"), 21);
  EXPECT_EQ(done.model.opset(), 19);
  EXPECT_TRUE((*done.model.graph->begin()).attribute("axis") && (*done.model.graph->begin()).attribute("epsilon"));
  const std::string sampling =
      "(float[1,1,4,4] x, float[1,2,2,2] g) => (float[1,1,2,2] y) { y = GridSample<mode=\"linear\">(x, g) }";
  EXPECT_EQ(prepared(sampling, 20).model.opset(), 19);
  EXPECT_EQ(prepared(on_image("y = Relu(x)"), 9).model.opset(), 13);
}

TEST(NpuSpellings, OnlyALongSumIsCutUp) {
  const std::string product = "(float[2,3,$K] a, float[2,$K,4] b) => (float[2,3,4] y) { y = MatMul(a, b) }";
  EXPECT_THAT(fitted(with(product, {{"K", "9216"}})), HasSubstr("MatMul ReduceSum"));
  EXPECT_EQ(fitted(with(product, {{"K", "8192"}})), "MatMul");
  EXPECT_THAT(misfits_in(prepared(with(product, {{"K", "8209"}}))), HasSubstr("sums over 8209"));
}

TEST(NpuMasks, TakeOneComparison) {
  const std::string graph =
      R"((int64[2,5] mask, float[2,5] x) => (float[2,5] y) <float one = {$one}, float fill = {-1000}> {
      m = Cast<to=1>(mask)  d = Sub(one, m)  off = Cast<to=9>(d)  bias = Where(off, fill, d)  y = Add(x, bias) })";
  EXPECT_EQ(operators_of(*prepared(with(graph, {{"one", "1"}})).model.graph), "Equal Where Add");
  EXPECT_EQ(operators_of(*prepared(with(graph, {{"one", "2"}})).model.graph), "Cast Sub Cast Where Add");
}

TEST(NpuMasks, TellTheDeadRowsWithoutIsNaN) {
  const std::string graph =
      R"((float[8,2,4] q, float[8,4,2] k, float[8,2,4] v, bool[8,2,2] m, float[2,2] given) => (float[8,2,4] y)
      <float zero = {0}, float out = {-inf}, float[2,2] causal = {0, -inf, 0, 0}, float[2,2] dead = {-inf, -inf, 0, 0}> {
      s = MatMul(q, k)  masked = Where(m, zero, out)  t = Add(s, $bias)  p = Softmax(t)
      bad = IsNaN(p)  w = Where(bad, zero, p)  y = MatMul(w, v) })";
  for (const char* bias : {"masked", "causal"}) fitted(with(graph, {{"bias", bias}}));
  for (const char* bias : {"given", "dead"})
    EXPECT_THAT(operators_of(*prepared(with(graph, {{"bias", bias}})).model.graph), HasSubstr("IsNaN"));
}

TEST(NpuRank, QueriesKeysAndValuesShareOneTranspose) {
  const std::string graph = R"((float[2,5,24] x) => (float[2,2,5,4] y)
      <int64[5] s = {$shape}, int64[1] zero = {0}, int64[3] ones = {1, 1, 1}> {
      r = Reshape(x, s)  t = Transpose<perm=[$perm]>(r)  a, b, c = Split<axis=0>(t, ones)
      q = Squeeze(a, zero)  k = Squeeze(b, zero)  v = Squeeze(c, zero)  m = Mul(q, k)  y = Sub(m, v) })";
  EXPECT_EQ(fitted(with(graph, {{"shape", "2,5,3,2,4"}, {"perm", "2,0,3,1,4"}})), "Reshape Transpose Split Mul Sub");
  EXPECT_EQ(fitted(with(graph, {{"shape", "2,5,2,3,4"}, {"perm", "3,0,2,1,4"}})), "Reshape Transpose Split Mul Sub");
}

TEST(NpuRank, RandomChainsComeDownToFour) {
  Random random(9);
  const auto listed = [](const Ints& numbers) { return "{" + join(split(dims_text(numbers), "x"), ",") + "}"; };
  for (int round = 0; round < 60; ++round) {
    Ints shape(random.between(5, 7));
    for (int64_t& size : shape) size = random.between(1, 3);
    std::string order = listed(random.permutation(std::ssize(shape)));
    const std::string axis = std::to_string(random.between(0, std::ssize(shape) - 1));
    const std::vector<std::string> steps{"u = Relu(t)",
                                         "u = Softmax<axis=$axis>(t)",
                                         "u = Concat<axis=$axis>(t, t)",
                                         "u = ReduceMean<axes=[$axis], keepdims=0>(t)",
                                         "u = Gather<axis=$axis>(t, zero)",
                                         "m = ReduceSum(t, along)  u = Sub(t, m)"};
    const std::string graph = R"((float[$count] x) => (float[?] y)
        <int64[$rank] s = $shape, int64[1] flat = {-1}, int64 zero = {0}, int64[1] along = {$axis}> {
        r = Reshape(x, s)  t = Transpose<perm=[$order]>(r)  )" +
                              steps[round % steps.size()] + " y = Reshape(u, flat) }";
    fitted(with(graph, {{"count", std::to_string(element_count(shape).value())},
                        {"rank", std::to_string(shape.size())},
                        {"shape", listed(shape)},
                        {"order", order.substr(1, order.size() - 2)},
                        {"axis", axis}}));
  }
}

TEST(NpuRank, BroadcastsThatAlternateStayAndAreListed) {
  EXPECT_THAT(
      misfits_in(prepared("(float[2,3,2,3,2] x, float[2,1,2,1,2] z) => (float[2,3,2,3,2] y) { y = Add(x, z) }")),
      HasSubstr("rank 5"));
}

TEST(NpuRank, ANormWhoseGainSpansOtherAxesStays) {
  const std::string norm =
      "(float[2,3,2,3,4] x) => (float[2,3,2,3,4] y) <float[$gain] g = {random}> { y = LayerNormalization(x, g) }";
  EXPECT_EQ(operators_of(*prepared(with(norm, {{"gain", "4"}})).model.graph), "Reshape LayerNormalization Reshape");
  EXPECT_EQ(operators_of(*prepared(with(norm, {{"gain", "2,1,1,1,4"}})).model.graph), "LayerNormalization");
}

TEST(NpuQuirks, NoTargetIsSharedNoSizeIsTakenAndNoOutputIsOmitted) {
  const Optimized done = prepared(R"((float[S,2,3] x, float[S,3,2] z) => (float[S,6] y, int64 n, float[1,2,1] h)
      <int64[2] t = {0, -1}, float[1,4,3] w = {random}, float[1,4,1] r = {random}> {
      a = Reshape(x, t)  b = Reshape(z, t)  y = Sub(a, b)  n = Size(x)  "", h = LSTM<hidden_size=1>(x, w, r) })",
                                  17, {"S=2,3"});
  EXPECT_EQ(operators_of(*done.model.graph), "Reshape Reshape Sub Shape Gather Mul Squeeze LSTM");
  for (const Node& node : *done.model.graph) {
    EXPECT_TRUE(!node.is("Reshape") || node.input(1)->uses().size() == 1);
    EXPECT_NE(node.output(), nullptr);
  }
}

TEST(NpuSpellings, ASliceThatAlwaysReachesTheEndSaysSo) {
  const std::string graph = R"((float[S,4] x) => (float[?,?] y) <int64[1] one = {1}> {
      n = Shape<end=1>(x)  y = Slice(x, one, n, one) })";
  EXPECT_EQ(operators_of(*prepared(graph, 17, {"S=4,5"}).model.graph), "Slice");
  EXPECT_THAT(operators_of(*prepared(graph, 17, {"S=3,5"}).model.graph), HasSubstr("Shape"));
}

TEST(NpuLimits, AResizeNeedsWholeFactorsAtEverySize) {
  const std::string graph =
      R"((float[1,1,S,8] x) => (float[1,1,16,16] y) <int64[4] s = {1, 1, 16, 16}> { y = Resize<mode="linear">(x, "", "", s) })";
  EXPECT_EQ(misfits_in(prepared(graph, 17, {"S=4,8"})), "");
  EXPECT_THAT(misfits_in(prepared(graph, 17, {"S=7,8"})), HasSubstr("integer scale factors"));
}

TEST(NpuTransposes, AreWithinTheLimitsForEverySetOfSizes) {
  const std::string graph = "(float[2,3,S,100] x) => (float[2,S,3,100] y) { y = Transpose<perm=[0,2,1,3]>(x) }";
  const Optimized small = prepared(graph, 17, {"S=8,80"});
  EXPECT_EQ(operators_of(*small.model.graph), "Transpose");
  const Optimized large = prepared(graph, 17, {"S=8,80,90,9"});
  EXPECT_THAT(large.result.npu->before.misfits.at(0).reason, HasSubstr("hw is 9000"));
  EXPECT_EQ(misfits_in(large), "");
  EXPECT_THAT(large.result.verification.input_sets,
              ElementsAre("x 2x3x8x100", "x 2x3x80x100", "x 2x3x90x100", "x 2x3x9x100"));
}

TEST(NpuTransposes, ALongRowOfPixelsIsNormalisedAsAnImage) {
  const std::string graph =
      R"((float[1,2,$H,96] x) => (float[?,2] y) <int64[3] row = {1, 2, -1}, int64[2] flat = {-1, 2}, float[2] g = {random}> {
      r = Reshape(x, row)  t = Transpose<perm=[0,2,1]>(r)  n = LayerNormalization(t, g)  y = Reshape(n, flat) })";
  EXPECT_EQ(fitted(with(graph, {{"H", "96"}})), "Transpose LayerNormalization Reshape");
  EXPECT_EQ(fitted(with(graph, {{"H", "8"}})), "Reshape Transpose LayerNormalization Reshape");
}

TEST(TransposeSearch, StepsComposeToTheWhole) {
  Random random(4);
  for (int round = 0; round < 200; ++round) {
    Spelling whole{{}, random.permutation(random.between(2, 6))};
    for (size_t i = 0; i < whole.permutation.size(); ++i) whole.before.emplace_back(random.between(2, 9));
    const auto is_allowed = [](const Spelling& step) { return step.permutation[0] == 0 && step.permutation[1] != 1; };
    const auto composed = [&](const std::vector<Spelling>& steps) {
      View view = View::contiguous(whole.before);
      for (const auto& [before, order] : steps) view = view.reshaped(before).value().transposed(order);
      return view.flattened();
    };
    EXPECT_EQ(composed(block_swaps(whole)), composed({whole}));
    const auto found = allowed_transposes(whole, 7, is_allowed);
    if (!found) continue;
    EXPECT_EQ(composed(*found), composed({whole}));
    EXPECT_TRUE(std::ranges::all_of(*found, is_allowed));
  }
}

TEST(MinimumCut, IsAsCheapAsAnyOther) {
  Random random(5);
  for (int round = 0; round < 200; ++round) {
    constexpr int64_t vertices = 8;
    FlowNetwork network;
    for (int i = 2; i < vertices; ++i) network.add_vertex();
    std::vector<Ints> edges(16);
    for (Ints& edge : edges) {
      edge = {random.between(0, vertices - 1), random.between(0, vertices - 1), random.between(1, 5)};
      network.add_edge(edge[0], edge[1], edge[2]);
    }
    const auto cost_of = [&](const auto& stays) {
      return std::ranges::fold_left(edges, int64_t{0}, [&](int64_t sum, const Ints& edge) {
        return sum + (stays(edge[0]) && !stays(edge[1]) ? edge[2] : 0);
      });
    };
    int64_t cheapest = INT64_MAX;
    for (uint64_t sides = 1; sides < 256; sides += 4)
      cheapest = std::min(cheapest, cost_of([&](uint64_t vertex) { return ((sides >> vertex) & 1U) != 0; }));
    const std::vector<bool> found = network.cheapest_cut(round % 2 == 0);
    EXPECT_EQ(cost_of([&](int64_t vertex) { return found[vertex]; }), cheapest);
  }
}

}  // namespace
}  // namespace onnxsmith::test
