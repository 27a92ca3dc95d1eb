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

OptimizeOptions blaming(const Scratch& scratch, const std::string& graph, Rules rules) {
  OptimizeOptions options{{scratch.save(graph), scratch.path("out.onnx")}};
  options.transform.extra_rules = std::move(rules);
  options.finds_blame = true;
  options.reproducer = scratch.path("fault");
  return options;
}

TEST(Blame, NamesTheOneWrongEditAmongHundreds) {
  for (const std::string faulty : {"n0", "n137", "n199"}) {
    const Scratch scratch;
    OptimizeOptions options = blaming(scratch, long_chain(200), {respell_negation(faulty)});
    const OptimizeResult result = optimize(options);
    ASSERT_TRUE(result.blame) << result.failure;
    EXPECT_GE(result.blame->edits, 400U);
    EXPECT_EQ(result.blame->edit.rule, "respell");
    EXPECT_EQ(result.blame->edit.removed_names, std::vector{faulty});
    EXPECT_THAT(result.failure, HasSubstr("--disable respell avoids it."));
    EXPECT_FALSE(std::filesystem::exists(options.output));

    const Path folder = result.blame->reproducer;
    EXPECT_EQ(operators_of(*read_model(folder / "before.onnx").model.graph), "Neg");
    EXPECT_EQ(operators_of(*read_model(folder / "after.onnx").model.graph), "Mul");
    EXPECT_EQ(compare({folder / "before.onnx", folder / "after.onnx", {}, folder}).verification.verdict().status(),
              Different);

    options.disabled_rules = {result.blame->rule_to_disable};
    options.reproducer.clear();
    EXPECT_EQ(optimize(options).verification.verdict().status(), Same);
  }
}

TEST(Blame, SaysWhenAnotherFaultRemains) {
  const Scratch scratch;
  const Rule also_wrong{"also-wrong", {"Sin"}, Exactness::Exact, [](Node& node, Rewriter& rewriter) {
                          return rewriter.replace(node.output(), rewriter.emit("Cos", {node.input(0)}));
                        }};
  const OptimizeResult result = optimize(
      blaming(scratch, "(float[4] x) => (float[4] y) { n = Neg(x)  y = Sin(n) }", {respell_negation("n"), also_wrong}));
  EXPECT_THAT(result.failure, HasSubstr("--disable respell avoids it, but another fault then remains"));
}

TEST(Blame, LooksPastConversionAndQuantizing) {
  const Scratch scratch;
  OptimizeOptions options = blaming(scratch, long_chain(5), {respell_negation("n3")});
  options.transform.precision = Precision::Fp16;
  const OptimizeResult result = optimize(options);
  ASSERT_TRUE(result.blame);
  EXPECT_EQ(result.blame->edit.removed_names, std::vector<std::string>{"n3"});
}

TEST(Blame, AReproducerReplacesNothingElse) {
  const Scratch scratch;
  OptimizeOptions options = blaming(scratch, long_chain(1), {respell_negation("n0")});
  options.overwrite = true;
  std::filesystem::create_directories(options.reproducer / "notes");
  EXPECT_THROW(optimize(options), InputError);
}

TEST(Blame, NoRuleIsBlamedForWhatConversionDoes) {
  const Scratch scratch;
  OptimizeOptions options = blaming(
      scratch,
      "(float[9] x) => (float[9] y) <float k = {300}> { i = Tanh(x)  a = Mul(i, k)  b = Mul(x, k)  y = Mul(a, b) }",
      {});
  options.transform.precision = Precision::Fp16;
  options.calibrate = false;
  const OptimizeResult result = optimize(options);
  EXPECT_EQ(result.verification.verdict().status(), Different);
  EXPECT_FALSE(result.blame);
}

/// The search relies on this.
TEST(Blame, AModelIsRightAfterAnyNumberOfEdits) {
  const Path example = Path(SOURCE_ROOT) / "examples/tiny-bert.onnx";
  for (const char* target : {"cpu", "cuda"}) {
    const Scratch scratch;
    OptimizeOptions options{{.input = example, .output = scratch.path("out.onnx"), .overwrite = true},
                            {{find_target(target)}}};
    const size_t edits = optimize(options).edits.size();
    for (options.most_edits = 0; options.most_edits < edits;
         options.most_edits += options.most_edits + 30 < edits ? 23 : 2)
      EXPECT_EQ(optimize(options).verification.verdict().status(), Same) << target << " " << options.most_edits;
  }
}

}  // namespace
}  // namespace onnxsmith::test
