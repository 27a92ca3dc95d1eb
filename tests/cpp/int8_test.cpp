#include "base/error.h"
#include "passes/quantize/range_meter.h"
#include "support.h"
#include "tensor/int8_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith::test {
namespace {

Tensor random_matrix(Random& random, int64_t rows, int64_t columns) {
  std::vector<double> numbers(rows * columns);
  // Mostly of one sign, which is what saturates.
  for (double& each : numbers) each = static_cast<double>(random.between(-300, 1000)) / 777;
  return Tensor::from_doubles(ElementType::Float, {rows, columns}, numbers);
}

TEST(Int8, RoundsToNearestAndNeverSaturatesHoweverTheMatrixIsStored) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const int64_t rows = random.between(1, seed == 0 ? 2000 : 70);
    const int64_t columns = random.between(1, seed == 0 ? 900 : 70);
    const Tensor matrix = random_matrix(random, rows, columns);
    const Int8Matrix by_row = in_int8(matrix, "w", Pairs::Limited);
    const Int8Matrix by_column = in_int8(transposed(transposed(matrix, {1, 0}).loaded(), {1, 0}), "w", Pairs::Limited);
    EXPECT_TRUE(by_row.levels == by_column.levels && by_row.scales == by_column.scales) << seed;
    EXPECT_FALSE(can_saturate(by_row.levels)) << seed;

    const auto weights = matrix.doubles();
    const auto levels = by_row.levels.doubles();
    const auto scales = by_row.scales.doubles();
    std::vector<double> fullest(columns);
    for (size_t i = 0; i < weights.size(); ++i) {
      ASSERT_LE(std::abs(levels[i] - weights[i] / scales[i % columns]), 0.5001) << seed;
      const bool has_partner = i / columns % 2 == 1;
      const double pair = has_partner ? levels[i] + levels[i - columns] : 0;
      fullest[i % columns] = std::max({fullest[i % columns], std::abs(levels[i]), std::abs(pair)});
    }
    // The scales are no coarser than they must be.
    for (const double each : fullest) EXPECT_TRUE(each >= 127 || each == 0) << seed;
  }
}

TEST(Int8, KnowsExactlyWhatSaturates) {
  const auto saturates = [](const Ints& column) {
    return can_saturate(Tensor::from_integers(ElementType::Int8, {std::ssize(column), 1}, column));
  };
  EXPECT_FALSE(saturates({64, 64, -127, -1, 127}));
  EXPECT_FALSE(saturates({0, 127, 127, 0}));
  EXPECT_TRUE(saturates({0, 0, 64, 65}));
  EXPECT_TRUE(saturates({-127, -2}));
  Random random(0);
  EXPECT_TRUE(can_saturate(in_int8(random_matrix(random, 32, 32), "w", Pairs::Free).levels));
}

TEST(Int8, RefusesWeightsThatAreNotFinite) {
  const Tensor matrix = Tensor::from_doubles(ElementType::Float, {2, 2}, std::array<double, 4>{1, 2, NAN, 4});
  EXPECT_THROW(in_int8(matrix, "w", Pairs::Limited).levels.bytes(), InputError);
}

TEST(Int8, ARangeClipsARareOutlierUnlessAProductReadsIt) {
  std::vector<float> values(4'000'000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 100) / 100;
  values[0] = 10;
  RangeMeter meter;
  EXPECT_FALSE(meter.range());
  meter.add(values);
  EXPECT_EQ(meter.range()->low, 0);
  EXPECT_THAT(meter.range()->high, testing::AllOf(testing::Gt(1), testing::Lt(8)));
  meter.add_rows(values, 100);
  EXPECT_GE(meter.range()->high, 10);
  EXPECT_GT(meter.range()->static_noise, 10 * meter.range()->dynamic_noise);
  meter.add(std::array{NAN});
  EXPECT_FALSE(meter.range());
}

}  // namespace
}  // namespace onnxsmith::test
