#include <cmath>

#include "inputs/size_solver.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

const Dim a = Dim::input_size("a");
const Dim b = Dim::input_size("b");
const Dim c = Dim::input_size("c");

TEST(Dim, EqualPolynomialsAreEqual) {
  EXPECT_EQ((a + b) * (a - b), a * a - b * b);
  EXPECT_EQ(exact_div(a * (b + c) * 32, (b + c) * 16), a * 2);
  EXPECT_EQ(exact_div(a + 1, 2), std::nullopt);
  EXPECT_EQ(floor_div(floor_div(a + 1, 2) + 1, 2), floor_div(a + 3, 4));
  EXPECT_EQ(floor_mod(a * 8 + 3, 4), Dim(3));
  EXPECT_EQ((a * b * 2 - c + 1).to_string(), "2*a*b - c + 1");
}

TEST(Dim, UnknownsAreNotEqualToEachOther) {
  EXPECT_EQ(is_equal(Dim::unknown_size(), Dim::unknown_size()), std::nullopt);
  EXPECT_EQ(is_equal(a, -1), false);
  EXPECT_EQ(is_equal(a, 0), std::nullopt);
  EXPECT_EQ(is_less(a, a + b), std::nullopt);
  EXPECT_EQ(is_less(min(a, 7), 8), true);
}

TEST(Dim, BroadcastingProvesOnlyEqualOrOne) {
  EXPECT_NE(broadcast(a, b), a);
  EXPECT_EQ(broadcast(broadcast(a, b), a), broadcast(b, a));
  EXPECT_EQ(broadcast(a, 5), Dim(5));
  EXPECT_EQ(broadcast(min(a, 512), a), a);
  EXPECT_NE(broadcast(min(a, b), a), a);  // a = 1 and b = 0 give 0
}

TEST(Dim, OverflowGivesAnUnknown) {
  EXPECT_FALSE((Dim(INT64_MAX) + 1).is_constant());
  EXPECT_FALSE((Dim(INT64_MIN) * -1).is_constant());
  EXPECT_FALSE(floor_div(INT64_MIN, -1).is_constant());
  EXPECT_FALSE((a * INT64_MAX * 2).depends_only_on_inputs());
}

/// An expression, and what plain integers give for it.
struct Both {
  Dim dim;
  int64_t value;
};

Both random_expression(Random& random, const SizeValues& values, int depth) {
  if (depth == 0) {
    const Dim leaf = Dims{a, b, c, random.between(-4, 9)}[random.between(0, 3)];
    return {leaf, evaluate(leaf, values).value()};
  }
  const auto [x, p] = random_expression(random, values, depth - 1);
  const auto [y, q] = random_expression(random, values, static_cast<int>(random.between(0, depth - 1)));
  const int64_t k = random.between(1, 6);
  const auto floored = [](int64_t n, int64_t d) {
    return static_cast<int64_t>(std::floor(static_cast<double>(n) / static_cast<double>(d)));
  };
  const std::vector<Both> choices{{x + y, p + q},
                                  {x - y, p - q},
                                  {x * y, p * q},
                                  {min(x, y), std::min(p, q)},
                                  {max(x, y), std::max(p, q)},
                                  {floor_div(x, k), floored(p, k)},
                                  {ceil_div(x, k), -floored(-p, k)},
                                  {floor_mod(x, k), p - k * floored(p, k)},
                                  q == 0 ? Both{x, p} : Both{floor_div(x, y), floored(p, q)},
                                  q == 0 ? Both{x, p} : Both{floor_mod(x, y), p - q * floored(p, q)}};
  return choices[random.between(0, std::ssize(choices) - 1)];
}

TEST(Dim, RandomExpressionsAgreeWithIntegers) {
  Random random(7);
  int evaluated = 0;
  for (int round = 0; round < 4000; ++round) {
    const SizeValues values{{a, random.between(0, 9)}, {b, random.between(0, 9)}, {c, random.between(0, 3)}};
    const auto [x, p] = random_expression(random, values, 3);
    const auto [y, q] = random_expression(random, values, 2);
    ASSERT_LE(x.lowest(), p) << x.to_string();
    ASSERT_GE(x.highest(), p) << x.to_string();
    ASSERT_EQ(is_less(x, y).value_or(p < q), p < q) << x.to_string() << " < " << y.to_string();
    ASSERT_EQ(is_equal(x, y).value_or(p == q), p == q) << x.to_string() << " == " << y.to_string();
    const auto value = evaluate(x, values);
    ASSERT_EQ(value.value_or(p), p) << x.to_string();
    evaluated += value ? 1 : 0;
  }
  EXPECT_GT(evaluated, 3900);
}

}  // namespace
}  // namespace onnxsmith::test
