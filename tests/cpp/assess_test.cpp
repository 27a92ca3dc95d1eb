#include <gmock/gmock.h>

#include <random>

#include "assess/boxes.h"
#include "assess/quality.h"
#include "assess/speed.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

Output floats(const Ints& dims, const std::vector<double>& values) {
  return {"", {Tensor::from_doubles(ElementType::Float, dims, values)}};
}

TEST(WordErrors, CountSubstitutionsDeletionsAndInsertions) {
  EXPECT_EQ(word_errors(split("a b c d", " "), split("a x c d e", " ")), 2);
  EXPECT_EQ(word_errors(split("a b c", " "), split("b c", " ")), 1);
  EXPECT_EQ(word_errors({}, split("a b", " ")), 2);
}

TEST(WordErrors, AreADistance) {
  std::mt19937 random(1);
  const auto sentence = [&] {
    std::vector<std::string> words(random() % 7);
    for (std::string& word : words) word = std::to_string(random() % 3);
    return words;
  };
  for (int trial = 0; trial < 200; ++trial) {
    const auto [a, b, c] = std::array{sentence(), sentence(), sentence()};
    EXPECT_EQ(word_errors(a, b), word_errors(b, a));
    EXPECT_EQ(word_errors(a, b) == 0, a == b);
    EXPECT_LE(word_errors(a, c), word_errors(a, b) + word_errors(b, c));
  }
}

TEST(Boxes, OfAGridAreThinnedOutByClass) {
  constexpr int64_t cells = 1000;
  std::vector<double> grid(6 * cells);
  const auto put = [&](int64_t cell, const std::vector<double>& numbers) {
    for (size_t i = 0; i < numbers.size(); ++i) grid[i * cells + cell] = numbers[i];
  };
  put(3, {50, 50, 20, 20, 0.75, 0});
  put(4, {51, 50, 20, 20, 0.625, 0});
  put(5, {51, 50, 20, 20, 0, 0.5625});
  put(6, {90, 90, 20, 20, 0.25, 0});
  const auto boxes = boxes_in({floats({1, 6, cells}, grid)}, 0).value();
  ASSERT_EQ(boxes.size(), 2);
  EXPECT_THAT(boxes[0].corners, testing::ElementsAre(40, 40, 60, 60));
  EXPECT_EQ(boxes[1].label, 1);
}

TEST(Boxes, WithScoresAndLabelsMatchInAnyOrder) {
  const auto found = [](const std::vector<double>& corners, const Ints& labels) {
    return boxes_in({floats({2, 4}, corners), {"", {Tensor::vector(labels)}}, floats({2}, {0.9, 0.8})}, 0).value();
  };
  const auto wanted = found({0, 0, 10, 10, 20, 20, 30, 30}, {1, 2});
  EXPECT_EQ(count_matches(wanted, found({21, 20, 30, 30, 0, 0, 10, 9}, {2, 1})), 2);
  EXPECT_EQ(count_matches(wanted, found({0, 0, 10, 10, 20, 20, 30, 30}, {1, 3})), 1);
  EXPECT_EQ(count_matches(wanted, found({0, 0, 10, 10, 0, 0, 10, 10}, {1, 1})), 1);
  EXPECT_EQ(count_matches(wanted, found({6, 0, 16, 10, 20, 20, 30, 30}, {1, 2})), 1);
}

TEST(Boxes, AreNotTheScoresOfFourClasses) { EXPECT_FALSE(boxes_in({floats({1, 4}, {1, 2, 3, 4})}, 0)); }

TEST(Race, GivesTheMedianRatioWithoutTheFirstRound) {
  int runs = 0;
  Race race([&](bool is_result, size_t input) {
    const bool is_disturbed = ++runs <= 2 || runs == 9;
    return (is_result ? 1.0 : 3.0) * static_cast<double>(input + 1) + (is_disturbed ? 100 : 0);
  });
  EXPECT_DOUBLE_EQ(race.finish(3, 1e9).value().speedup(), 3);
  EXPECT_FALSE(Race([](bool, size_t) { return 0.0; }).finish(1, 1e9));
}

}  // namespace
}  // namespace onnxsmith
