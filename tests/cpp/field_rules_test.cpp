// Rules for what converters other than PyTorch's write.

#include "support.h"

namespace onnxsmith::test {
namespace {

std::string between_transposes(const std::string& steps, const std::string& constants, int opset) {
  return after(with(R"((float[N,3,H,6] x) => (float[?,?,?,?] y) <$constants> {
      a = Transpose<perm = [0,2,3,1]>(x)  $steps  y = Transpose<perm = [0,3,1,2]>(b) })",
                    {{"steps", steps}, {"constants", constants}}),
               {.opset = opset});
}

TEST(Transposes, CancelThroughOperatorsThatNameAxes) {
  const std::string pads = "int64[8] p = {0,1,2,0,0,3,4,1}";
  const std::string bounds = "int64[2] s = {0,1}, int64[2] e = {9,3}, int64[2] axes = {-1,2}";
  EXPECT_EQ(between_transposes("b = Pad(a, p)", pads, 13), "Pad");
  EXPECT_EQ(between_transposes("b = Pad<pads = [0,1,2,0,0,3,4,1], value = 2.0>(a)", pads, 9), "Pad");
  EXPECT_EQ(
      between_transposes(R"(b = Pad<mode = "edge">(a, p, "", axes))", "int64[2] p = {1,2}, int64[1] axes = {1}", 18),
      "Pad");
  EXPECT_EQ(between_transposes("b = Slice(a, s, e, axes)", bounds, 13), "Slice");
  EXPECT_EQ(between_transposes("b = Slice(a, s, e)", "int32[2] s = {0,1}, int32[2] e = {1,3}", 13), "Slice");
  EXPECT_EQ(between_transposes("b = Slice<starts = [1], ends = [3], axes = [2]>(a)", bounds, 9), "Slice");
  EXPECT_EQ(between_transposes(R"(b = Resize<mode = "linear">(a, "", k))", "float[4] k = {1,2,3,1}", 13), "Resize");
  EXPECT_EQ(between_transposes("b = Tile(a, r)", "int64[4] r = {1,2,1,3}", 13), "Tile");
  EXPECT_EQ(between_transposes("m = ReduceMean<axes = [1,2]>(a)  b = Mul(a, m)", bounds, 13), "ReduceMean Mul");
  EXPECT_EQ(between_transposes("m = ReduceMax(a, axes)  b = Sub(a, m)", bounds, 18), "ReduceMax Sub");
}

TEST(Transposes, CancelThroughActivations) {
  EXPECT_EQ(between_transposes("b = PRelu(a, k)", "float[3] k = {random}", 13), "PRelu");
  EXPECT_EQ(between_transposes("c = Selu(a)  d = Softsign(c)  b = Celu(d)", "float k = {1}", 13), "Selu Softsign Celu");
}

TEST(Transposes, StayAroundASliceOfUnknownAxes) {
  EXPECT_EQ(after(R"((float[4,5,6] x, int64[1] which) => (float[?,?,?] y) <int64[1] s = {1}, int64[1] e = {3}> {
      axes = Mod(which, e)  a = Transpose<perm = [2,0,1]>(x)  b = Slice(a, s, e, axes)  y = Transpose<perm = [1,2,0]>(b) })"),
            "Mod Transpose Slice Transpose");
}

size_t inputs_of_loop(const std::string& graph) {
  const auto [result, model] = optimized(graph);
  return std::ranges::find_if(*model.graph, [](const Node& node) { return !node.subgraphs().empty(); })
      .operator*()
      .inputs()
      .size();
}

TEST(Loops, ReadWhatTheyOnlyHandOnFromOutside) {
  const std::string loop =
      R"((float[2,4] x) => (float[2,4] y, float[4,4] z, float[?,2,4] all) <float[4,4] w = {random}, int64 n = {3}> {
      z, y, all = Loop(n, "", w, x) <body = b(int64 i, bool go, float[4,4] k, float[2,4] h) =>
        (bool on, float[4,4] same, float[2,4] next, float[2,4] each) {
        on = Identity(go)  same = $step(k)  next = MatMul(h, k)  each = Neg(next) }> })";
  EXPECT_EQ(inputs_of_loop(with(loop, {{"step", "Identity"}})), 3);
  EXPECT_EQ(inputs_of_loop(with(loop, {{"step", "Neg"}})), 4);
  EXPECT_EQ(inputs_of_loop(R"((float[S,4] x) => (float[S,4] y) <float[4,4] w = {random}> {
      z, y = Scan(w, x) <num_scan_inputs = 1, body = b(float[4,4] k, float[4] row) => (float[4,4] same, float[4] out) {
        same = Identity(k)  out = MatMul(row, k) }> })"),
            1);
}

TEST(Loops, KeepValuesThatChangePlaces) {
  EXPECT_EQ(inputs_of_loop(R"((float[2] u, float[2] v) => (float[2] y, float[2] z) <int64 n = {3}> {
      y, z = Loop(n, "", u, v) <body = b(int64 i, bool go, float[2] p, float[2] q) => (bool on, float[2] r, float[2] s) {
        on = Identity(go)  r = Identity(q)  s = Identity(p) }> })"),
            4);
}

TEST(RetiredOperators, AreSpelledOut) {
  const auto spelled = [](const std::string& step) {
    return after(with("(float[N,2,6,7] x) => (float[?,?,?,?] y) <int64[1] s = {1}, int64[1] e = {4}, int64[1] axes = "
                      "{2}> { y = $step }",
                      {{"step", step}}),
                 {.opset = 8});
  };
  EXPECT_EQ(spelled("ImageScaler<scale = 0.5, bias = [0.1, 0.2]>(x)"), "Mul Add");
  EXPECT_EQ(spelled("Affine<alpha = 0.5, beta = 2.0>(x)"), "Mul Add");
  EXPECT_EQ(spelled("Scale<scale = 3.0>(x)"), "Mul");
  EXPECT_EQ(spelled("ScaledTanh<alpha = 0.5, beta = 2.0>(x)"), "Mul Tanh Mul");
  EXPECT_EQ(spelled("ParametricSoftplus<alpha = 0.5, beta = 2.0>(x)"), "Mul Softplus Mul");
  EXPECT_EQ(spelled("Crop<border = [1,2,0,1]>(x)"), "Slice");
  EXPECT_EQ(spelled("Crop<border = [1,2,0,0], scale = [3,4]>(x)"), "Slice");
  EXPECT_EQ(spelled("MeanVarianceNormalization<across_channels = 1>(x)"), "ReduceMean Sub Mul ReduceMean Sqrt Div");
  EXPECT_EQ(spelled("MeanVarianceNormalization<normalize_variance = 0>(x)"), "ReduceMean Sub");
  EXPECT_EQ(spelled("DynamicSlice(x, s, e, axes)"), "Slice");
}

Setting converting(int from, const char* to) {
  return {.opset = from, .adjust = [=](Request& request) { request.add("opset", to); }};
}

TEST(RetiredOperators, ASliceWithComputedBoundsWaitsForANewerOpset) {
  const std::string graph =
      "(float[N,8] x, int64[1] e) => (float[?,8] y) <int64[1] s = {0}> { y = DynamicSlice(x, s, e) }";
  EXPECT_EQ(after(graph, {.opset = 9}), "DynamicSlice");
  EXPECT_EQ(after(graph, converting(9, "13")), "Slice");
}

TEST(Splits, ByAnUnevenCountOrOfAnEmptyAxisChangeTheirOpset) {
  EXPECT_EQ(
      after("(float[7] x) => (float[4] a, float[3] b) { a, b = Split<num_outputs = 2>(x) }", converting(18, "13")),
      "Split");
  EXPECT_EQ(after("(float[0] e, float[2] x) => (float[0] a, float[0] b, float[2] y) { a, b = Split(e)  y = Neg(x) }",
                  converting(13, "18")),
            "Split Neg");
}

TEST(Branches, ThatBothHandOnOneValueAreBypassed) {
  const std::string graph = R"((float[2] x, float[2] z, bool c) => (float[2] y) { t = Exp(x)  u = If(c) <
      then_branch = a () => (float[2] p) { p = Identity(t) }, else_branch = b () => (float[2] q) { q = Identity($other) }>  y = Neg(u) })";
  EXPECT_EQ(after(with(graph, {{"other", "t"}})), "Exp Neg");
  EXPECT_EQ(after(with(graph, {{"other", "z"}})), "Exp If[Identity|Identity] Neg");
}

TEST(Stft, StatesThatItIsOneSided) {
  const std::string graph =
      R"((float[1,96,1] x) => (float[1,?,?,2] y) <int64 hop = {16}, float[64] w = {random}> { y = STFT$attributes(x, hop, w) })";
  for (const auto& [attributes, bins] : {std::pair("", 33), std::pair("<onesided = 0>", 64)}) {
    const auto [result, model] = optimized(with(graph, {{"attributes", attributes}}));
    EXPECT_EQ((*model.graph->begin()).int_or("onesided", -1), bins == 33 ? 1 : 0);
    EXPECT_EQ(model.graph->ports[0].declaration.type->shape->at(2).size, bins);
  }
}

}  // namespace
}  // namespace onnxsmith::test
