#include "analysis/inference.h"
#include "base/error.h"
#include "commands/compare.h"
#include "support.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith::test {
namespace {

using Adjust = std::function<void(Request&)>;

Optimized in_fp16(const std::string& graph, const Adjust& adjust = {}, const std::string& target = "cuda") {
  Optimized done = optimized(graph, {17, target, [&](Request& request) {
                                       request.add("precision", "fp16");
                                       if (adjust) adjust(request);
                                     }});
  const Inference inference(done.model);
  // A retry would hide a gap in the rules.
  for (const Diagnostic& warning : done.result.warnings)
    EXPECT_TRUE(warning.text.contains("no kernel")) << warning.text;
  return done;
}

/// The operators other than Cast that give fp32.
std::string in_single(const Optimized& done) {
  std::vector<std::string> names;
  for_each_node(*done.model.graph, [&](const Node& node) {
    if (!node.is("Cast") && node.output()->type() == ElementType::Float) names.emplace_back(op_type_of(node.kind()));
  });
  return join(names, " ");
}

void statically(Request& request) { request.add("calibrate", "false"); }

const std::string layer =
    "(float[N,8] x) => (float[N,8] y) <float[8,8] w = {random}> { h = MatMul(x, w)  y = Relu(h) }";

TEST(Fp16, ConvertsInputsAndOutputsUnlessAsked) {
  EXPECT_EQ(operators_of(*in_fp16(layer).model.graph), "MatMul Relu");
  const Optimized kept = in_fp16(layer, [](Request& request) { request.add("keep_io_types"); });
  EXPECT_EQ(operators_of(*kept.model.graph), "Cast MatMul Relu Cast");
  EXPECT_EQ(kept.model.graph->inputs()[0]->type(), ElementType::Float);
  EXPECT_EQ(in_single(kept), "");
}

TEST(Fp16, KeepsTheSmallestRegionThatOverflows) {
  const Optimized done =
      in_fp16(R"((float[N,8] x) => (float[N,8] y) <float[8,8] w = {random}, float k = {300}, float small = {0.0001}> {
      h = MatMul(x, w)  t = Tanh(h)  a = Mul(t, k)  b = Mul(a, a)  c = Sqrt(b)  y = Softsign(c) })");
  EXPECT_EQ(in_single(done), "Mul Sqrt");
  EXPECT_TRUE(done.result.fp16->report.kept.at(0).reason.contains("beyond the limit"));
}

TEST(Fp16, LeavesNoRoundedEdgeBetweenSingleNeighbours) {
  const Optimized done =
      in_fp16(R"((float[N,8] x) => (float[8,N] y) { a = Softmax(x)  b = Transpose(a)  y = Softmax(b) })",
              [](Request& request) { request.add("force_fp32_ops", "Softmax"); });
  EXPECT_EQ(operators_of(*done.model.graph), "Softmax Transpose Softmax");
}

TEST(Fp16, KeepsWhatUnderflowsOrCancels) {
  EXPECT_EQ(in_single(in_fp16(R"((float[N,8] x) => (float[N,8] y) <float k = {0.0003}>
      { t = Tanh(x)  a = Mul(t, k)  s = Sigmoid(x)  b = Mul(s, k)  tiny = Mul(a, b)  y = Sign(tiny) })")),
            "Mul Sign");
  EXPECT_EQ(in_single(in_fp16(R"((float[N,8] x) => (float[N,8] y) <float k = {70}, float[8] g = {positive}>
      { t = Tanh(x)  far = Add(t, k)  y = LayerNormalization(far, g) })")),
            "Add LayerNormalization");
}

const std::string hot_stream = R"((float[N,8] x) => (float[N,8] y$outputs)
    <float[8,8] w = {random}, float[8,8] u = {random}, float[8] b = {random}, float[8] g = {positive}, float k = {40000}> {
      large = Mul(w, k)  h = MatMul(x, large)  r = Relu(h)  m = Gemm(r, u, b)  sum = Add(m, h)
      y = LayerNormalization<epsilon=100000000.0>(sum, g) })";

TEST(Fp16, RescalesAStreamThatOnlyFeedsANorm) {
  const Optimized done = in_fp16(with(hot_stream, {{"outputs", ""}}));
  EXPECT_EQ(in_single(done), "");
  EXPECT_EQ(done.result.fp16->report.rescaled.size(), 1);
}

TEST(Fp16, DoesNotRescaleWhatIsReadAsItIs) {
  const Optimized done = in_fp16(with(hot_stream, {{"outputs", ", float[N,8] sum"}}));
  EXPECT_EQ(done.model.graph->outputs()[0]->type(), ElementType::Float16);
  EXPECT_EQ(done.model.graph->outputs()[1]->type(), ElementType::Float);
}

TEST(Fp16, RescalesThroughAGate) {
  EXPECT_EQ(in_single(in_fp16(R"((float[B,S,8] x) => (float[B,S,8] y)
      <float[8,8] w = {random}, float[8,8] u = {random}, float[8,8] v = {random}, float[8] g = {positive}, float k = {30000}> {
        large = Mul(w, k)  value = MatMul(x, large)  h = MatMul(x, u)  gate = Softplus(h)  both = Mul(gate, value)
        o = MatMul(both, v)  sum = Add(o, x)  y = LayerNormalization(sum, g) })")),
            "");
}

const std::string hot_attention = R"((float[B,S,8] x) => (float[B,S,8] y) <float k = {$k}>
    { t = Tanh(x)  q = Mul(t, k)  y = com.microsoft.MultiHeadAttention<num_heads=1>(q, q, t) })";

TEST(Fp16, KeepsAttentionWhoseScoresOverflow) {
  EXPECT_EQ(in_single(in_fp16(with(hot_attention, {{"k", "1.5"}}))), "");
  const Optimized done = in_fp16(with(hot_attention, {{"k", "400"}}));
  EXPECT_TRUE(in_single(done).ends_with("MultiHeadAttention"));
  EXPECT_TRUE(done.result.fp16->report.kept.back().reason.starts_with("its scores reach"));
}

TEST(Fp16, TheCheckSeesOverflowInsideAFusedNode) {
  const Scratch scratch;
  Request request = request_for(scratch.save(with(hot_attention, {{"k", "400"}})), scratch.path("out.onnx"));
  request.add("precision", "fp16");
  request.add("calibrate", "false");
  EXPECT_EQ(optimize(goal_of(request)).verification.verdict().status(), Verdict::Status::Different);
  EXPECT_FALSE(std::filesystem::exists(request.path("output")));
}

TEST(Fp16, TheCheckRoundsInsideSubgraphs) {
  const Scratch scratch;
  const std::string graph = R"((float[4] x, bool c) => (float[4] y) <float k = {1000}> {
      y = If(c) <then_branch = a() => (float[4] r) { h = Cast<to=$type>(x)  f = Cast<to=$type>(k)  p = Mul(f, f)  q = Div(p, f)  s = Add(q, h)  r = Cast<to=1>(s) },
                 else_branch = b() => (float[4] n) { n = Neg(x) }> })";
  const Path single = scratch.save(with(graph, {{"type", "1"}}), 17, "single.onnxtxt");
  EXPECT_TRUE(compare(job_of(Request(command::compare).add("input", single)),
                      scratch.save(with(graph, {{"type", "10"}})), false)
                  .verification.verdict()
                  .reason.contains("inf"));
}

TEST(Fp16, AnotherAttemptResumesAtTheConversion) {
  const Scratch scratch;
  const Path model = scratch.save(R"((float[N,8] x) => (float[N,8] y) <float[8,8] w = {random}, float k = {900}>
      { large = Mul(w, k)  h = MatMul(x, large)  s = Sin(h)  y = Abs(s) })");
  int applications = 0;
  const Rule counted{"respell", {"Abs"}, Exactness::Exact, [&](Node& node, Rewriter& rewriter) {
                       ++applications;
                       return rewriter.replace(
                           node.output(), rewriter.emit("Max", {node.input(0), rewriter.emit("Neg", node.inputs())}));
                     }};
  const OptimizeResult result = optimize(goal_of(request_for(model, scratch.path("out.onnx")).add("precision", "fp16")),
                                         {.extra_rules = {counted}});
  EXPECT_TRUE(result.is_written);
  EXPECT_GT(result.budget.attempts, 0);
  EXPECT_EQ(applications, 1);
}

TEST(Fp16, AModelThatAmplifiesRoundingGetsMoreInFp32) {
  const Scratch scratch;
  Request request =
      request_for(scratch.save(R"((float[N,8] x) => (float[N,8] y) <float[8,8] w = {random}, float k = {900}>
      { large = Mul(w, k)  h = MatMul(x, large)  y = Sin(h) })"),
                  scratch.path("out.onnx"));
  request.add("precision", "fp16");
  request.add("calibrate", "false");
  const Verification verification = optimize(goal_of(request)).verification;
  EXPECT_EQ(verification.verdict().status(), Verdict::Status::Different);
  EXPECT_FALSE(std::filesystem::exists(request.path("output")));
  request.add("calibrate", "true");
  const OptimizeResult careful = optimize(goal_of(request));
  EXPECT_EQ(careful.verification.verdict().status(), Verdict::Status::Same);
  EXPECT_THAT(careful.warnings,
              testing::Contains(testing::Field(&Diagnostic::text, testing::StartsWith("the worst layers stay"))));
}

TEST(Fp16, MeasuresInsideBranchesAndLoops) {
  const std::string hot = "t = Tanh(h)  a = Mul(t, k)  b = Mul(a, a)  c = Sqrt(b)  d = Softsign(c)";
  EXPECT_EQ(
      in_single(in_fp16(
          R"((float[N,8] x, bool flag) => (float[N,8] y) <float[8,8] w = {random}, float k = {300}> { h = MatMul(x, w)
      y = If(flag) <then_branch = one() => (float[N,8] d) {)" +
          hot + "}, else_branch = two() => (float[N,8] n) { n = Neg(h) }> }")),
      "Mul Sqrt");
  EXPECT_EQ(in_single(in_fp16(
                R"((float[N,8] x) => (float[N,8] y) <float[8,8] w = {random}, float k = {300}, int64 trips = {2}> {
      y = Loop(trips, "", x) <body = body(int64 i, bool go, float[N,8] state) => (bool on, float[N,8] next) { on = Identity(go)  h = MatMul(state, w) )" +
                hot + " e = MatMul(d, w)  next = Add(state, e) }> }")),
            "Loop Mul Sqrt Add");
}

TEST(Fp16, StaticRulesProtectFillsDivisorsAnglesAndCounts) {
  EXPECT_EQ(in_single(in_fp16(R"((float[B,S] x, bool[B,S] keep) => (float[B,S] y) <float fill = {-3.4e38}>
      { t = Tanh(x)  z = Where(keep, t, fill)  p = Softmax(z)  y = Mul(p, t) })",
                              statically)),
            "Where Softmax");
  EXPECT_EQ(in_single(in_fp16(R"((float[N,4] x) => (float[N,4] y) <float eps = {1e-12}>
      { a = Abs(x)  e = Add(a, eps)  y = Div(x, e) })",
                              statically)),
            "Abs Add Div");
  const Optimized angles = in_fp16(
      R"((float[N,1] t) => (float[N,4] y) <float[4] f = {1, 30, 200, 900}> { a = Mul(t, f)  y = Sin(a) })", statically);
  EXPECT_EQ(angles.model.graph->inputs()[0]->type(), ElementType::Float);
  EXPECT_EQ(in_single(in_fp16(
                R"((float[N] x) => (float[N] y) { t = Tanh(x)  n = Size(x)  f = Cast<to=1>(n)  y = Div(t, f) })",
                statically)),
            "Div");
}

TEST(Fp16, StaticRulesProtectWhatMadeUpInputsCannotShow) {
  const std::map<std::string, std::string> cases{
      {"(int32[N] n) => (float[N] y) <float k = {0.001}> { f = Cast<to=1>(n)  y = Mul(f, k) }", "Mul"},
      {"(float[8,N] x) => (float[8,8] y) { t = Transpose(x)  g = MatMul(x, t)  y = Softsign(g) }", "Gemm Softsign"},
      {"(float[N] x) => (float[N] y) { s = Sigmoid(x)  y = Log(s) }", "Sigmoid Log"},
      {"(float[N] x) => (float[N] y) <float low = {-0.9999}, float high = {0.9999}> { c = Clip(x, low, high)  y = "
       "Atanh(c) }",
       "Clip Atanh"},
      {"(float[N] x) => (float[N] y) <float mean = {1013}> { c = Sub(x, mean)  y = Tanh(c) }", "Sub"},
      {"(float[B,S] x, float[B,S] mask) => (float[B,S] y) { t = Tanh(x)  z = Add(t, mask)  y = Softmax(z) }",
       "Add Softmax"},
      {"(float[2,3,4,4] x) => (float[2,3,4,4] y) { y = MeanVarianceNormalization(x) }", "MeanVarianceNormalization"},
      {R"((float[4] x) => (float[4] y) <float decay = {0.9997}, int64 trips = {3}> { y = Loop(trips, "", x)
          <body = b(int64 i, bool go, float[4] h) => (bool on, float[4] next) { on = Identity(go)  m = Mul(h, decay)  next = Add(m, x) }> })",
       "Loop Mul Add"}};
  for (const auto& [graph, kept] : cases) EXPECT_EQ(in_single(in_fp16(graph)), kept) << graph;
}

TEST(Fp16, MadeUpIdsIncludeTheEndsOfTheVocabulary) {
  std::vector<std::string> rows(500, "0.5, 1");
  rows[1] = "300, 1";
  const Optimized done = in_fp16("(int64[B,S] ids) => (float[B,S,2] y) <float[500,2] table = {" + join(rows, ",") +
                                 "}> { e = Gather(table, ids)  a = Abs(e)  p = Mul(e, a)  y = Softsign(p) }");
  EXPECT_EQ(in_single(done), "Mul Softsign");
}

TEST(Fp16, SaturatesBoundsThatBoundNothing) {
  EXPECT_EQ(
      in_single(in_fp16(
          R"((float[N] x) => (float[N] y) <float low = {-3.4e38}, float high = {0.5}> { y = Clip(x, low, high) })")),
      "");
}

TEST(Fp16, FullyMaskedRowsSurviveInFusedAttention) {
  for (const char* fill : {"-3.4e38", "-10000.0"}) {
    const Optimized done = in_fp16(
        with(R"((float[B,S,8] x, bool[B,1,S,S] keep) => (float[B,S,8] y) <float fill = {$fill}, float zero = {0}>
        { bias = Where(keep, zero, fill)  y = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x, "", "", bias) })",
             {{"fill", fill}}));
    EXPECT_TRUE(operators_of(*done.model.graph).contains("MultiHeadAttention"));
    EXPECT_FALSE(in_single(done).contains("Attention"));
  }
}

TEST(Fp16, ScalesStaySingleEvenWhenShared) {
  const Optimized done = in_fp16(R"((float[1,1,4,2] x) => (float[1,1,8,4] y) <float[4] scales = {1, 1, 2, 2}>
      { r = Resize(x, "", scales)  y = Mul(r, scales) })");
  EXPECT_EQ((*done.model.graph->begin()).input(2)->type(), ElementType::Float);
  EXPECT_EQ(in_single(done), "");
}

TEST(Fp16, ConvertingTwiceChangesNothingAndWideningUndoesIt) {
  const Scratch scratch;
  Request request = request_for(scratch.save(with(hot_stream, {{"outputs", ""}})), scratch.path("once.onnx"));
  request.add("target", "cuda");
  const auto convert = [&](const char* precision, const std::string& name) {
    request.add("precision", precision);
    request.add("output", scratch.path(name));
    const OptimizeResult result = optimize(goal_of(request));
    EXPECT_EQ(result.verification.verdict().status(), Verdict::Status::Same) << result.verification.verdict().reason;
    request.add("input", request.path("output"));
    return result;
  };
  convert("fp16", "once.onnx");
  convert("fp16", "twice.onnx");
  EXPECT_EQ(File::open(scratch.path("once.onnx"))->read_all(), File::open(scratch.path("twice.onnx"))->read_all());
  EXPECT_FALSE(convert("fp32", "wide.onnx").after.weight_bytes_by_type.contains("float16"));
}

TEST(Fp16, AWeightThatOverflowsIsRefusedWhenRead) {
  const std::vector<double> numbers{1, -INFINITY, 65504, 70000};
  EXPECT_EQ(
      narrowed_or_refused(Tensor::from_doubles(ElementType::Float, {3}, std::span(numbers).first(3)), "w").doubles()[2],
      65504);
  EXPECT_THROW(narrowed_or_refused(Tensor::from_doubles(ElementType::Float, {4}, numbers), "w").bytes(), InputError);
}

TEST(Magnitude, AgreesWithAPlainLoop) {
  Random random(5);
  for (int64_t count = 0; count < 70; ++count) {
    std::vector<double> numbers;
    Magnitude wanted;
    while (std::ssize(numbers) < count) {
      const int64_t number = random.between(-500, 500);
      numbers.push_back(number % 7 == 0 ? (number < 0 ? NAN : -INFINITY) : static_cast<float>(number));
      wanted.include(number % 7 == 0 ? Magnitude{0, 1} : Magnitude{std::abs(numbers.back())});
    }
    const Magnitude found = magnitude_of(Tensor::from_doubles(ElementType::Float, {count}, numbers));
    EXPECT_EQ(std::pair(found.peak, found.not_finite), std::pair(wanted.peak, wanted.not_finite));
  }
}

}  // namespace
}  // namespace onnxsmith::test
