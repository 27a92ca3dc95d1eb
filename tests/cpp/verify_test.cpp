#include <fstream>
#include <set>

#include "cli/commands.h"
#include "inputs/synthetic_inputs.h"
#include "rewrite/match.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::HasSubstr;
using enum Verdict::Status;

/// A wrong rule: it puts `replacement` in the place of every `root`.
Rules wrong_rule(const std::string& root, const std::string& replacement) {
  return {{"wrong", {root}, Exactness::Exact, [=](Node& node, Rewriter& rewriter) {
             return rewriter.replace(node.output(), rewriter.emit(replacement, {node.input(0)}));
           }}};
}

struct Ran {
  int status;
  std::string errors;
};

Ran run_with(Rules rules, const Scratch& scratch, const std::string& graph) {
  const Request request = request_for(scratch.save(graph), scratch.path("out.onnx")).add("overwrite");
  const OptimizeResult result = optimize(goal_of(request), {.extra_rules = std::move(rules)});
  EXPECT_EQ(result.is_written, result.failure.empty());
  return {result.is_written ? cli::done : cli::failed_check, result.failure};
}

TEST(Verify, AWrongRuleExitsThreeAndPublishesNothing) {
  const Scratch scratch;
  const std::string graph = "(float[N,4] x) => (float[N,4] y) { y = Abs(x) }";
  const Ran ran = run_with(wrong_rule("Abs", "Relu"), scratch, graph);  // right unless an input is negative
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.errors, HasSubstr("output 'y' is off"));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(scratch.path(""))), 1);

  std::ofstream(scratch.path("out.onnx")) << "old";
  EXPECT_EQ(run_with(wrong_rule("Abs", "Relu"), scratch, graph).status, 3);
  EXPECT_EQ(File::open(scratch.path("out.onnx"))->read_all(), "old");
}

TEST(Verify, FindsFaultsThatHideWell) {
  const auto status = [](Rules rules, const std::string& graph) {
    return run_with(std::move(rules), Scratch(), graph).status;
  };
  EXPECT_EQ(status(wrong_rule("Abs", "Neg"), R"((float[4] x, bool c) => (float[4] y) { y = If(c) <
      then_branch = a () => (float[4] r) { r = Exp(x) }, else_branch = b () => (float[4] n) { n = Abs(x) }> })"),
            3);
  EXPECT_EQ(
      status(wrong_rule("Sin", "Cos"), "(float[40] x) => (float[1] y) { l = Log(x)  s = Sin(l)  y = ReduceSum(s) }"),
      3);
  EXPECT_EQ(status(wrong_rule("Sin", "Cos"), R"((float[9] x, bool[9] m) => (float[9] y) <float low = {-1e9}> {
      s = Sin(x)  y = Where(m, s, low) })"),
            3);
  EXPECT_EQ(status(wrong_rule("Sin", "Cos"), "(float[9] x) => (float[9] y) { r = RandomNormalLike(x)  y = Sin(r) }"),
            3);
  EXPECT_EQ(status(wrong_rule("Sin", "NoSuchOperator"), "(float[9] x) => (float[9] y) { y = Sin(x) }"), 3);
}

TEST(Verify, AModelThatRoundingUpsetsIsCheckedPartByPart) {
  const std::string graph = R"((float[N,64] x) => (float[N,64] y) <float two = {2}, float far = {1e7}> {
      m = ReduceMean<axes = [-1]>(x)  c = Sub(x, m)  p = Pow(c, two)  v = ReduceMean<axes = [-1]>(p)
      one = Constant<value_float = 0.01>()  e = Add(v, one)  d = Sqrt(e)  n = Div(c, d)
      a = Abs(n)  phase = Mul(a, far)  s = Sin(phase)  y = Tanh(s) })";
  const Scratch scratch;
  const Verification right =
      optimize(goal_of(request_for(scratch.save(graph), scratch.path("right.onnx")))).verification;
  EXPECT_EQ(right.verdict().status(), Same);
  EXPECT_TRUE(right.outputs.at(0).is_judged_by_parts);

  // Before and after the place where rounding is amplified.
  for (const auto& [kind, tensor] : {std::pair{"Abs", "'a' is off"}, {"Tanh", "'y' is off"}}) {
    const Ran wrong = run_with(wrong_rule(kind, "Softsign"), scratch, graph);
    EXPECT_EQ(wrong.status, 3);
    EXPECT_THAT(wrong.errors, HasSubstr(tensor));
  }
}

TEST(Verify, AFewLastBitsPassHoweverMuchTheyAreAmplified) {
  const auto divide_roughly = [](Node& node, Rewriter& rewriter) {
    Value* third = rewriter.scalar(ElementType::Float, (1 + 0x4p-23) / 3);
    return rewriter.replace(node.output(), rewriter.emit("Mul", {node.input(0), third}));
  };
  for (int gain = 64; gain <= 16384; gain *= 2) {
    const std::string graph = with(R"((float[256] x) => (float[256] y) <float three = {3}, float gain = {$gain}> {
        t = Div(x, three)  a = Abs(t)  phase = Mul(a, gain)  y = Sin(phase) })",
                                   {{"gain", std::to_string(gain)}});
    const Ran ran = run_with({{"rough", {"Div"}, Exactness::Rounding, divide_roughly}}, Scratch(), graph);
    EXPECT_EQ(ran.status, 0) << gain << ran.errors;
  }
}

TEST(Verify, AModelThatCannotRunIsWrittenWithTheReason) {
  const Scratch scratch;
  Request request = request_for(scratch.save("(float[2] x) => (float[2] y) { t = Identity(x)  y = custom.Magic(t) }"),
                                scratch.path("out.onnx"));
  request.add("require_verified", "true");
  EXPECT_FALSE(optimize(goal_of(request)).failure.empty());
  request.add("require_verified", "false");
  const OptimizeResult result = optimize(goal_of(request));
  EXPECT_TRUE(result.failure.empty());
  EXPECT_EQ(result.verification.verdict().status(), Unchecked);
  EXPECT_THAT(result.verification.verdict().reason, HasSubstr("Magic"));
}

TEST(Verify, OutputsWithNothingToCompareAreNotVerified) {
  const Scratch scratch;
  const Path model = scratch.save("(float[2] x) => (float[2] y) { z = Sub(x, x)  y = Div(z, z) }");
  EXPECT_THAT(optimize(goal_of(request_for(model, scratch.path("out.onnx")))).verification.verdict().reason,
              HasSubstr("nothing was compared"));
}

TEST(Verify, SurvivesAnOriginalThatCrashesTheRuntime) {
  const Scratch scratch;
  // The runtime divides by zero.
  const std::string graph = "(int64[2] x) => (int64[2] y) { z = Sub(x, x)  y = Mod(x, z) }";
  Request request = request_for(scratch.save(graph), scratch.path("out.onnx"));
  request.add("require_verified", "true");
  EXPECT_THAT(optimize(goal_of(request)).failure, HasSubstr("could not be verified"));
  EXPECT_FALSE(std::filesystem::exists(request.path("output")));

  request.add("require_verified", "false");
  const OptimizeResult result = optimize(goal_of(request));
  EXPECT_EQ(result.verification.verdict().cause, Verdict::Cause::OriginalCrashes);
  EXPECT_THAT(result.verification.verdict().reason, HasSubstr("the original crashes ONNX Runtime"));
  EXPECT_THAT(result.verification.verdict().reason, HasSubstr("Floating point exception"));
  EXPECT_EQ(result.failure, "");
  EXPECT_TRUE(std::filesystem::exists(request.path("output")));
}

TEST(Verify, AResultThatCrashesTheRuntimeIsNotPublished) {
  const Rules divides_by_zero{{"wrong", {"Abs"}, Exactness::Exact, [](Node& node, Rewriter& rewriter) {
                                 Value* x = node.input(0);
                                 return rewriter.replace(node.output(),
                                                         rewriter.emit("Mod", {x, rewriter.emit("Sub", {x, x})}));
                               }}};
  const Scratch scratch;
  const Ran ran = run_with(divides_by_zero, scratch, "(int64[2] x) => (int64[2] y) { y = Abs(x) }");
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.errors, HasSubstr(": it crashes ONNX Runtime"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path("out.onnx")));
}

TEST(Verify, TheWorstVerdictDecidesWhetherToPublish) {
  using enum Verdict::Cause;
  const auto publishes = [](Verdict::Cause whole, Verdict::Cause output) {
    const Verification verification{{whole}, {{{"x"}, {None}}, {{"y"}, {output}}}};
    return std::pair(may_publish(verification, false), may_publish(verification, true));
  };
  EXPECT_EQ(publishes(None, None), std::pair(true, true));
  for (const auto cause : {Skipped, OutOfMemory, OriginalCrashes, OriginalFails, OriginalVaries, NothingToCompare}) {
    EXPECT_EQ(publishes(cause, None), std::pair(true, false));
    EXPECT_EQ(publishes(None, cause), std::pair(true, false));
  }
  for (const auto cause : {Loss, Rounding, Mismatch, Verdict::Cause::Target}) {
    EXPECT_EQ(publishes(cause, OutOfMemory), std::pair(false, false));
    EXPECT_EQ(publishes(OutOfMemory, cause), std::pair(false, false));
  }
  EXPECT_FALSE(may_publish({}, true));
}

Feeds made_up(const std::string& graph, int set) {
  Model model = parse_model(graph);
  const Inference inference(model);
  return make_sample(profile_inputs(model, inference), {set}).feeds;
}

TEST(Samples, SuitADecoderWithACache) {
  const std::string decoder =
      R"((int64[B,S] ids, int64[B,T] mask, float[B,P,2] past) => (float[B,L,2] all, float[B,T] kept)
      <float[5,2] table = {random}, int64 offset = {2}> {
    shifted = Add(ids, offset)  new = Gather(table, shifted)  all = Concat<axis = 1>(past, new)  kept = Cast<to = 1>(mask) })";
  std::set<Ints> shapes;
  for (const int set : {0, 1, 2}) {
    const Feeds feeds = made_up(decoder, set);
    EXPECT_EQ(feeds.at("mask").dims()[1], feeds.at("ids").dims()[1] + feeds.at("past").dims()[1]);
    EXPECT_THAT(feeds.at("ids").integers(), testing::Each(testing::AllOf(testing::Ge(-3), testing::Lt(3))));
    EXPECT_THAT(feeds.at("mask").integers(), testing::AllOf(testing::Contains(0), testing::Contains(1)));
    EXPECT_LT(std::ranges::min(feeds.at("past").doubles()), 0);
    shapes.insert(feeds.at("ids").dims());
  }
  EXPECT_EQ(shapes.size(), 3U);
}

TEST(Samples, SolveForSizesThatTheGraphDemands) {
  const Feeds feeds = made_up(R"((float[B,C,H,W] x, float[N] flat) => (float y, float z)
      <float[1,3,14,14] w = {random}, float[1,1,36] positions = {random}, int64[3] tokens = {0,0,-1}, int64[2] rows = {-1,37}> {
    patches = Conv<strides = [14,14]>(x, w)  t = Reshape(patches, tokens)  y = Add(t, positions)  z = Reshape(flat, rows) })",
                              0);
  const Ints& image = feeds.at("x").dims();
  EXPECT_EQ(image[1], 3);
  EXPECT_EQ((image[2] / 14) * (image[3] / 14), 36);
  EXPECT_EQ(feeds.at("flat").count() % 37, 0);
}

}  // namespace
}  // namespace onnxsmith::test
