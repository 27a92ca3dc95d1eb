#include "base/error.h"
#include "commands/compare.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::HasSubstr;
using enum Verdict::Status;

/// Steps that each hold an Identity to remove and a Neg to respell.
std::string long_chain(int steps) {
  std::string body;
  for (int i = 0; i < steps; ++i)
    body += text("a{0} = Identity(x{0})  n{0} = Neg(a{0})  x{1} = Add(n{0}, k) ", i, i + 1);
  return text("(float[N,4] x0) => (float[N,4] x{}) <float[4] k = {{random}}> {{ {} }}", steps, body);
}

/// Right everywhere but at one node.
Rule respell_negation(const std::string& faulty) {
  return {"respell", {"Neg"}, Exactness::Exact, [=](Node& node, Rewriter& rewriter) {
            Value* factor = rewriter.scalar(ElementType::Float, node.output()->name == faulty ? -1.5 : -1);
            return rewriter.replace(node.output(), rewriter.emit("Mul", {node.input(0), factor}));
          }};
}

Request blaming(const Scratch& scratch, const std::string& graph) {
  return request_for(scratch.save(graph), scratch.path("out.onnx"))
      .add("blame")
      .add("reproducer", scratch.path("fault"));
}

OptimizeResult with_rules(const Request& request, Rules rules) {
  return optimize(goal_of(request), {.extra_rules = std::move(rules)});
}

TEST(Blame, NamesTheOneWrongEditAmongHundreds) {
  for (const std::string faulty : {"n0", "n137", "n199"}) {
    const Scratch scratch;
    Request request = blaming(scratch, long_chain(200));
    const OptimizeResult result = with_rules(request, {respell_negation(faulty)});
    ASSERT_TRUE(result.blame) << result.failure;
    EXPECT_GE(result.blame->edits, 400U);
    EXPECT_EQ(result.blame->edit.rule, "respell");
    EXPECT_EQ(result.blame->edit.removed_names, std::vector{faulty});
    EXPECT_THAT(result.failure, HasSubstr("--disable respell avoids it."));
    EXPECT_FALSE(std::filesystem::exists(request.path("output")));

    const Path folder = result.blame->reproducer;
    EXPECT_EQ(operators_of(*read_model(folder / "before.onnx").model.graph), "Neg");
    EXPECT_EQ(operators_of(*read_model(folder / "after.onnx").model.graph), "Mul");
    EXPECT_EQ(compare(job_of(Request(command::compare).add("input", folder / "before.onnx").add("data", folder)),
                      folder / "after.onnx", false)
                  .verification.verdict()
                  .status(),
              Different);

    request.add("disable", result.blame->rule_to_disable);
    request.add("reproducer", "");
    EXPECT_EQ(with_rules(request, {respell_negation(faulty)}).verification.verdict().status(), Same);
  }
}

TEST(Blame, SaysWhenAnotherFaultRemains) {
  const Scratch scratch;
  const Rule also_wrong{"also-wrong", {"Sin"}, Exactness::Exact, [](Node& node, Rewriter& rewriter) {
                          return rewriter.replace(node.output(), rewriter.emit("Cos", {node.input(0)}));
                        }};
  const OptimizeResult result = with_rules(blaming(scratch, "(float[4] x) => (float[4] y) { n = Neg(x)  y = Sin(n) }"),
                                           {respell_negation("n"), also_wrong});
  EXPECT_THAT(result.failure, HasSubstr("--disable respell avoids it, but another fault then remains"));
}

TEST(Blame, LooksPastConversionAndQuantizing) {
  const Scratch scratch;
  Request request = blaming(scratch, long_chain(5));
  request.add("precision", "fp16");
  const OptimizeResult result = with_rules(request, {respell_negation("n3")});
  ASSERT_TRUE(result.blame);
  EXPECT_EQ(result.blame->edit.removed_names, std::vector<std::string>{"n3"});
  EXPECT_TRUE(result.budget.effects.empty());
}

TEST(Blame, AReproducerReplacesNothingElse) {
  const Scratch scratch;
  Request request = blaming(scratch, long_chain(1));
  request.add("overwrite");
  std::filesystem::create_directories(request.path("reproducer") / "notes");
  EXPECT_THROW(with_rules(request, {respell_negation("n0")}), InputError);
}

TEST(Blame, NoRuleIsBlamedForWhatConversionDoes) {
  const Scratch scratch;
  Request request = blaming(
      scratch,
      "(float[9] x) => (float[9] y) <float k = {300}> { i = Tanh(x)  a = Mul(i, k)  b = Mul(x, k)  y = Mul(a, b) }");
  request.add("precision", "fp16");
  request.add("calibrate", "false");
  const OptimizeResult result = optimize(goal_of(request));
  EXPECT_EQ(result.verification.verdict().status(), Different);
  EXPECT_FALSE(result.blame);
}

/// The search relies on this.
TEST(Blame, AModelIsRightAfterAnyNumberOfEdits) {
  const Path example = Path(SOURCE_ROOT) / "examples/tiny-bert.onnx";
  for (const char* target : {"cpu", "cuda"}) {
    const Scratch scratch;
    const Goal goal = goal_of(request_for(example, scratch.path("out.onnx")).add("overwrite").add("target", target));
    const size_t edits = optimize(goal).edits.size();
    for (size_t most = 0; most < edits; most += most + 30 < edits ? 23 : 2)
      EXPECT_EQ(optimize(goal, {.most_edits = most}).verification.verdict().status(), Same) << target << " " << most;
  }
}

}  // namespace
}  // namespace onnxsmith::test
