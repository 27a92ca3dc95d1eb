#include <fstream>

#include "base/error.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::HasSubstr;

struct Ruled {
  std::string operators;
  RuleOutcome outcome;
};

Ruled with_rules(const std::string& rules, const std::string& graph, bool verify = true,
                 std::optional<int64_t> opset = {}) {
  const Scratch scratch;
  std::ofstream(scratch.path("my.rules")) << rules;
  const auto done = optimized(graph, {.adjust = [&](Request& request) {
                                request.add("rules", scratch.path("my.rules"));
                                request.add("verify", verify ? "true" : "false");
                                if (opset) request.add("opset", std::to_string(*opset));
                              }});
  return {operators_of(*done.model.graph), done.result.user_rules.at(0)};
}

std::string error_in(const std::string& rules) {
  try {
    rule_file::parse_rules(rules);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(RuleFile, ARuleThatIgnoresThePermutationsIsRefusedWhereItIsWrong) {
  const std::string rule = R"(rule shuffle (x, s1, s2) => (y) {
      a = Transpose <perm = @p1> (x)   b = Reshape (a, s1)
      c = Transpose <perm = @p2> (b)   d = Reshape (c, s2)
      y = Transpose <perm = @p3> (d)
    } replace { y = Reshape (x, shape(y)) })";
  const std::string chain = R"($a = Transpose<perm = [0,2,1]>(x)  $b = Reshape($a, s1)
      $c = Transpose<perm = $middle>($b)  $d = Reshape($c, s2)  $y = Transpose<perm = [0,2,1]>($d) )";
  const auto named = [&](const std::string& output, const std::string& middle) {
    return with(chain, {{"a", "a" + output},
                        {"b", "b" + output},
                        {"c", "c" + output},
                        {"d", "d" + output},
                        {"y", output},
                        {"middle", middle}});
  };
  const Ruled done = with_rules(rule,
                                "(float[N,4,6] x) => (float[N,4,6] right, float[N,4,6] wrong) "
                                "<int64[4] s1 = {0,6,2,2}, int64[3] s2 = {0,6,4}> {" +
                                    named("right", "[0,1,2,3]") + named("wrong", "[0,1,3,2]") + "}");
  EXPECT_EQ(done.outcome.applied, 1);
  ASSERT_EQ(done.outcome.refused.size(), 1U);
  EXPECT_THAT(done.outcome.refused[0].where, HasSubstr("'wrong'"));
  EXPECT_THAT(done.outcome.refused[0].reason.text,
              testing::ContainsRegex(R"(with x 2x4x6, y\[., ., .\] would be .* instead of)"));
}

TEST(RuleFile, OperandsCommuteAndConstantsAreComputedWith) {
  const std::string rule = R"(rule r (x, const a, const b) => (y) { s = Add (x, a)  t = Sin (s)  y = Mul (t, b) }
      where a > 0 and b == 2 * a  replace { s = Sub (x, -a)  t = Sin (s)  y = Div (t, 1 / b) })";
  const std::string graph =
      "(float[N] x) => (float[N] y) <float a = {2}, float b = {$b}> { s = Add(a, x)  t = Sin(s)  y = Mul(b, t) }";
  EXPECT_EQ(with_rules(rule, with(graph, {{"b", "4"}})).operators, "Sub Sin Div");
  const Ruled missed = with_rules(rule, with(graph, {{"b", "5"}}));
  EXPECT_EQ(missed.operators, "Add Sin Mul");
  EXPECT_EQ(missed.outcome.nearest->matched, 3U);
  EXPECT_EQ(missed.outcome.nearest->reason, "line 2: a > 0 and b == 2 * a does not hold (a = 2, b = 5)");
}

TEST(RuleFile, DynamicSizesAreVariablesAndConditionsMustHoldForAll) {
  const std::string rule = R"(rule r ([B, ..., H, W] x) => (y) { y = Flatten (x) }
      where W % 2 == 0  replace { y = Reshape (x, [B, H * W]) })";
  const std::string graph = "(float[N,M,$w] x) => (float[N,?] y) { y = Flatten(x) }";
  EXPECT_EQ(with_rules(rule, with(graph, {{"w", "4"}})).outcome.applied, 1);
  EXPECT_THAT(with_rules(rule, with(graph, {{"w", "K"}})).outcome.nearest->reason, HasSubstr("depends on the sizes"));
}

TEST(RuleFile, AnAttributeThatIsNotMentionedMustHaveItsDefault) {
  const std::string rule = "rule r (x) => (y) { y = LeakyRelu (x) } replace { s = Mul (x, 0.01)  y = Max (x, s) }";
  const std::string graph = "(float[9] x) => (float[9] y) { y = LeakyRelu<alpha = $a>(x) }";
  EXPECT_EQ(with_rules(rule, with(graph, {{"a", "0.01"}})).operators, "Mul Max");
  EXPECT_THAT(with_rules(rule, with(graph, {{"a", "0.2"}})).outcome.nearest->reason, HasSubstr("does not mention it"));
}

TEST(RuleFile, AppliesInsideSubgraphsAndReadsConstantNodes) {
  EXPECT_EQ(
      with_rules("rule r (x) => (y) { c = Constant <value = float {2}> ()  y = Pow (x, c) } replace { y = Mul (x, x) }",
                 R"((float[4] x, bool c) => (float[4] y) { y = If(c) <
      then_branch = a () => (float[4] r) { two = Constant<value_float = 2.0>()  r = Pow(x, two) },
      else_branch = b () => (float[4] n) { three = Constant<value_float = 3.0>()  n = Pow(x, three) }> })")
          .operators,
      "If[Mul|Pow]");
}

TEST(RuleFile, AnInnerTensorWithAnotherReaderStopsTheMatch) {
  const Ruled done = with_rules("rule r (x) => (y) { e = Exp (x)  y = Log (e) } replace { y = Identity (x) }",
                                "(float[4] x) => (float[4] y, float[4] z) { e = Exp(x)  y = Log(e)  z = Sin(e) }");
  EXPECT_THAT(done.outcome.nearest->reason, HasSubstr("reads 'e' too"));
}

TEST(RuleFile, BrokenReplacementsAreRefusedAndLeaveTheModelRight) {
  const std::map<std::string, std::string> reasons{{"y = Reshape (x, [5])", "in the replacement"},
                                                   {"y = Cast <to = 7> (x)", "would be int64"},
                                                   {"y = Add (x)", "needs at least 2"},
                                                   {"y = Gelu (x)", "does not exist yet"},
                                                   {"y = my.Op (x)", "'unchecked rule'"},
                                                   {"y = Relu (x)", "would be 0 instead of"},
                                                   {"y = Mul (x, 1 // 0)", "divides by zero"},
                                                   {"y = Transpose <perm = [7]> (x)", ""}};
  for (const auto& [replacement, reason] : reasons) {
    const Ruled done = with_rules("rule r (x) => (y) { y = Abs (x) } replace { " + replacement + " }",
                                  "(float[8] x) => (float[8] y) { y = Abs(x) }");
    EXPECT_EQ(done.operators, "Abs");
    EXPECT_THAT(done.outcome.refused.at(0).reason.text, HasSubstr(reason));
  }
}

TEST(RuleFile, RulesThatHoldOnlyForSmallInputsAreRefused) {
  const std::map<std::string, std::string> graphs{
      {"y = Clip (x, 0, 6) } replace { y = Relu (x)",
       "(float[N,8] x) => (float[N,8] y) <float a = {0}, float b = {6}> { y = Clip(x, a, b) }"},
      {"y = Mod <fmod = 1> (x, 1000) } replace { y = x",
       "(int64[N,8] x) => (int64[N,8] y) <int64 a = {1000}> { y = Mod<fmod = 1>(x, a) }"},
      {"y = Slice (x, [0], [512]) } replace { y = x",
       "(float[N] x) => (float[?] y) <int64[1] a = {0}, int64[1] b = {512}> { y = Slice(x, a, b) }"},
      {"n = IsNaN (x)  y = Where (n, 0, x) } replace { y = x",
       "(float[8] x) => (float[8] y) <float z = {0}> { n = IsNaN(x)  y = Where(n, z, x) }"}};
  for (const auto& [rule, graph] : graphs)
    EXPECT_EQ(with_rules("rule r (x) => (y) { " + rule + " }", graph).outcome.refused.size(), 1U) << rule;
  EXPECT_EQ(with_rules("rule r (x) => (y) { e = Exp (x)  s = Add (e, 1)  y = Log (s) } replace { y = Softplus (x) }",
                       "(float[999] x) => (float[999] y) <float one = {1}> { e = Exp(x)  s = Add(e, one)  y = Log(s) }")
                .operators,
            "Softplus");
}

TEST(RuleFile, SpelledOutDefaultsAndAxesFromEitherEndMatch) {
  EXPECT_EQ(with_rules("rule r (x, w) => (y) { c = Conv (x, w)  y = Softmax <axis = 2> (c) } replace { c = Conv (x, w) "
                       " y = Softmax (c) }",
                       R"((float[1,2,5] x) => (float[1,2,3] y) <float[2,2,3] w = {random}> {
      c = Conv<strides = [1], pads = [0,0], dilations = [1], kernel_shape = [3]>(x, w)  y = Softmax<axis = -1>(c) })")
                .outcome.applied,
            1);
}

TEST(RuleFile, HasTheLastWordAndTheOpsetThatWasAskedFor) {
  EXPECT_EQ(
      with_rules("rule r (x) => (y) { y = Transpose <perm = [1,2,0]> (x) } replace { t = Transpose <perm = [1,0,2]> (x)"
                 " y = Transpose <perm = [0,2,1]> (t) }",
                 "(float[2,3,4] x) => (float[3,4,2] y) { y = Transpose<perm = [1,2,0]>(x) }")
          .operators,
      "Transpose Transpose");
  EXPECT_EQ(with_rules("rule r (x) => (y) { s = Softplus (x)  t = Tanh (s)  y = Mul (x, t) } replace { y = Mish (x) }",
                       "(float[9] x) => (float[9] y) { s = Softplus(x)  t = Tanh(s)  y = Mul(t, x) }", true, 18)
                .operators,
            "Mish");
}

TEST(RuleFile, AnUncheckedRuleMayEmitAForeignOperator) {
  EXPECT_EQ(
      with_rules(
          "unchecked rule r (x) => (y) { y = Elu <alpha = @a> (x) } replace { y = my.Op <a = a, k = [1, 2]> (x) }",
          "(float[8] x) => (float[8] y) { e = Elu(x)  y = Neg(e) }", false)
          .operators,
      "Op Neg");
}

TEST(RuleFile, RulesDoNotLoop) {
  const std::string graph = "(float[8] x, float[8] z) => (float[8] y) { y = Add(x, z) }";
  EXPECT_EQ(with_rules("rule r (a, b) => (y) { y = Add (a, b) } replace { y = Add (b, a) }", graph).outcome.applied, 1);
  EXPECT_THROW(with_rules("rule there (a, b) => (y) { y = Add (a, b) } replace { y = Sum (a, b) }"
                          "rule back (a, b) => (y) { y = Sum (a, b) } replace { y = Add (a, b) }",
                          graph),
               InputError);
}

TEST(RuleFile, MistakesHaveALineAndAColumn) {
  const std::map<std::string, std::string> errors{
      {"rule r (x) => (y) {\r\n  y = Relu (x\r\n}", "line 3, column 1: expected ',' or ')', but found '}'"},
      {"\xEF\xBB\xBFrule r (x) => (y) { y = Rleu (x) } replace { y = Abs (x) }",
       "line 1, column 21: ONNX has no operator 'Rleu'"},
      {"rule r (x) => (y) { y = Relu (z) } replace { y = Abs (x) }", "column 31: nothing defines 'z'"},
      {"rule r (x) => (y) { y = Relu (x) } where lenn(x) replace { y = Abs (x) }", "did you mean 'len'"},
      {"rule r (x) => (y) { y = Relu (x) } replace { z = Abs (x) }", "does not make the output 'y'"},
      {"rule r (x) => (y) { t = Abs (x) y = Relu (t) } replace { y = Abs (t) }", "cannot read, 't'"},
      {"rule r (x) => (y) { t = Abs (x) y = Relu (x) } replace { y = Abs (x) }", "does not lead to"},
      {"rule r (x) => (y) { y = Softmax <axs = 1> (x) } replace { y = x }", "has no attribute 'axs'"},
      {"// a comment", "starts with #"},
      {"<version: 2>", "reads version 1"},
      {"", "expected 'rule', but found the end"},
      {"rule r (x) => (y) { y = Mul (x, " + std::string(100000, '('), "too long"}};
  for (const auto& [rules, error] : errors) EXPECT_THAT(error_in(rules), HasSubstr(error));
}

TEST(RuleFile, DamagedFilesAreRefusedOrRead) {
  const std::string whole =
      R"(<version: 1> rule a-b (float[B, ..., 3] x, const c) => (y) { k = Constant <value = int64[2] {0, -1}> ()
      t, , u = com.x.Op <s = "q", p: ints = [@a, 1]> (x, , c, k)  y = Mul (t, 0.5e1) } let n = len(a[1:]) where not n > 1 or B // 2 == 1
      replace { y = Add (x, float {n}) })";
  ASSERT_EQ(error_in(whole), "");
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = whole;
    damaged.erase(random.between(0, std::ssize(whole) - 9), random.between(0, 8));
    damaged[random.between(0, std::ssize(damaged) - 1)] = whole[random.between(0, std::ssize(whole) - 1)];
    refused += error_in(damaged).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace onnxsmith::test
