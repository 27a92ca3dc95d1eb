#include "analysis/inference.h"
#include "execute/segment_runner.h"
#include "io/onnx_encoder.h"
#include "support.h"
#include "verify/comparison.h"

namespace onnxsmith::test {
namespace {

/// Skips, a sequence that cannot be cut, branches with captures and weights, a loop, and outputs of every origin.
const std::string graph = R"((float[N,20] x, bool c) => (float[N,20] y, float[N,20] a, float[N,20] x, float[20,20] w)
    <float[20,20] w = {random}, int64 one = {1}, int64 trips = {3}> {
      a = MatMul(x, w)  b = Tanh(a)  list = SequenceConstruct(a, b)  d = Neg(b)  e = SequenceAt(list, one)
      f = If(c) <then_branch = t() => (float[N,20] r) <float[20,20] u = {random}> { m = MatMul(e, u)  r = Add(m, d) },
                 else_branch = n() => (float[N,20] s) { s = Identity(a) }>
      g = Loop(trips, "", f) <body = body(int64 i, bool go, float[N,20] state) => (bool on, float[N,20] next) { on = Identity(go)  next = Add(state, b) }>
      y = Add(g, x) })";

Feeds feeds(bool condition) {
  return {{"x", Tensor::filled(ElementType::Float, {3, 20}, 0.25)},
          {"c", Tensor::filled(ElementType::Bool, {}, condition ? 1 : 0)}};
}

TEST(Segments, GiveWhatOneSessionGivesForAnyBudget) {
  Runtime runtime;
  Model model = parse_model(graph);
  const Inference inference(model);
  for (const bool condition : {false, true}) {
    const auto wanted = Session(runtime, encode_model(model).flatten()).run(feeds(condition));
    for (const uint64_t budget : {0, 500, 2000, 1'000'000}) {
      for (const Difference& each : compare_outputs(
               wanted, run_in_segments(runtime, model, std::array{feeds(!condition), feeds(condition)}, budget).at(1)))
        EXPECT_TRUE(each.is_within(1e-6)) << each.describe(1e-6) << " at " << budget;
    }
  }
}

TEST(Segments, ShowWatchedValuesEachTimeTheyAreComputed) {
  Runtime runtime;
  Model model = parse_model(graph);
  const Inference inference(model);
  std::map<std::string, int> seen;
  Watch watch{{}, [&](const Value& value, const Tensor&) { ++seen[value.name]; }};
  for_each_node(model, [&](const Node& node) {
    if (node.is("MatMul") || node.output()->name == "next" || node.output()->name == "s")
      watch.values[node.output()] = 0;
  });
  run_in_segments(runtime, model, std::array{feeds(true)}, 1'000'000, watch);
  EXPECT_EQ(seen, (std::map<std::string, int>{{"a", 1}, {"m", 1}, {"next", 3}}));
}

}  // namespace
}  // namespace onnxsmith::test
