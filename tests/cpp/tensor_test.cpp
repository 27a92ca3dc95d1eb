#include <algorithm>
#include <array>

#include <hwy/base.h>
#include <hwy/targets.h>

#include "support.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith::test {
namespace {

using enum ElementType;

Tensor counting(ElementType type, const Ints& dims) {
  Ints values(element_count(dims).value());
  std::ranges::generate(values, [&, next = 0]() mutable { return next++ % (type == Uint8 ? 251 : 30011); });
  return Tensor::from_integers(type, dims, values);
}

/// The plain version of every layout recipe.
Tensor picked(const Tensor& source, const Ints& dims, const std::function<Ints(Ints)>& source_index) {
  const Ints from = source.integers();
  Ints values;
  Ints index(dims.size(), 0);
  for (int64_t left = element_count(dims).value(); left > 0; --left) {
    const Ints at = source_index(index);
    int64_t position = 0;
    for (size_t axis = 0; axis < at.size(); ++axis) position = position * source.dims()[axis] + at[axis];
    values.push_back(from[position]);
    for (size_t axis = dims.size(); axis-- > 0 && ++index[axis] == dims[axis];) index[axis] = 0;
  }
  return Tensor::from_integers(source.type(), dims, values);
}

/// Reads `lazy` whole and in random pieces.
void expect_same(const Tensor& lazy, const Tensor& plain, Random& random) {
  ASSERT_EQ(lazy.dims(), plain.dims());
  const Bytes wanted = plain.bytes();
  ASSERT_TRUE(lazy.bytes() == wanted) << dims_text(lazy.dims());
  const int64_t width = bits_of(plain.type()) / 8;
  for (int piece = 0; piece < 4; ++piece) {
    const int64_t start = random.between(0, plain.count() - 1);
    Bytes got(random.between(1, plain.count() - start) * width);
    lazy.read(start * width, got);
    ASSERT_TRUE(std::equal(got.begin(), got.end(), wanted.begin() + start * width)) << dims_text(lazy.dims());
  }
}

void expect_transposes(const Tensor& source, const Ints& order, Random& random) {
  Ints dims;
  for (const int64_t axis : order) dims.push_back(source.dims()[axis]);
  const auto source_index = [&](const Ints& index) {
    Ints at(index.size());
    for (size_t axis = 0; axis < at.size(); ++axis) at[order[axis]] = index[axis];
    return at;
  };
  expect_same(transposed(source, order), picked(source, dims, source_index), random);
}

/// Runs the check on every instruction set that this processor has.
void on_each_target(const std::function<void()>& check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Recipes, RandomLayoutsMatchPlainLoops) {
  Random random(3);
  for (int round = 0; round < 400; ++round) {
    Ints dims(random.between(1, 4));
    std::ranges::generate(dims, [&] { return random.between(1, dims.size() <= 2 ? 40 : 6); });
    const Tensor source = counting(std::array{Uint8, Int16, Int32, Int64}[round % 4], dims);
    expect_transposes(source, random.permutation(source.rank()), random);

    const int64_t axis = random.between(0, source.rank() - 1);
    const int64_t start = random.between(0, dims[axis] - 1);
    const int64_t length = random.between(1, dims[axis] - start);
    const Tensor slice = sliced(source, axis, start, length);
    const auto shifted = [&](Ints index) {
      index[axis] = index[axis] < length ? index[axis] + start : index[axis] - length;
      return index;
    };
    expect_same(slice, picked(source, slice.dims(), shifted), random);
    dims[axis] += length;
    expect_same(concatenated({slice, source}, axis), picked(source, dims, shifted), random);
  }
}

TEST(Recipes, LargeMatricesTransposeInPanels) {
  Random random(4);
  expect_transposes(counting(Int32, {2, 131, 1543}), {0, 2, 1}, random);
  expect_transposes(counting(Int16, {301, 170, 3}), {1, 0, 2}, random);
  on_each_target([&] { expect_transposes(counting(Int32, {37, 50}), {1, 0}, random); });
}

TEST(Recipes, ScalingMatchesPlainLoops) {
  Random random(5);
  on_each_target([&] {
    for (const int64_t run : {1, 5, 35}) {
      const Tensor source = counting(Float, {6, 7, 5});
      const std::vector<float> factors{0.5F, -3, 0.1F};
      std::vector<double> wanted = source.doubles();
      for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = static_cast<float>(wanted[i]) * factors[i / run % 3];
      expect_same(scaled(source, factors, run), Tensor::from_doubles(Float, source.dims(), wanted), random);
    }
  });
}

TEST(Recipes, HalfPrecisionRoundsToNearestEven) {
  const std::vector<double> values{0,     1,     1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8,
                                   65504, 65520, -1e-7,       0x1p-130,    -INFINITY};
  const Tensor source = Tensor::from_doubles(Float, {11}, values);
  on_each_target([&] {
    EXPECT_THAT(
        converted(converted(source, Float16), Float).doubles(),
        testing::ElementsAre(0, 1, 1, 1 + 0x1p-9, 1 + 0x1p-8, 1 + 0x3p-8, 65504, INFINITY, -0x1p-23, 0, -INFINITY));
    EXPECT_THAT(converted(converted(source, Bfloat16), Float).doubles(),
                testing::ElementsAre(0, 1, 1, 1, 1, 1 + 0x1p-6, 65536, 65536, -0x1.aep-24, 0x1p-130, -INFINITY));
    EXPECT_FALSE(all_finite(converted(Tensor::filled(Float, {3}, NAN), Bfloat16)));
  });
}

TEST(ElementType, KnowsWhichCastsLoseNothing) {
  EXPECT_TRUE(is_lossless_cast(Float16, Float));
  EXPECT_TRUE(is_lossless_cast(Int32, Double));
  EXPECT_TRUE(is_lossless_cast(Bool, Int8));
  EXPECT_FALSE(is_lossless_cast(Int32, Float));
  EXPECT_FALSE(is_lossless_cast(Bfloat16, Float16));
  EXPECT_FALSE(is_lossless_cast(Int8, Uint64));
  EXPECT_FALSE(is_lossless_cast(Float16, Int64));
}

}  // namespace
}  // namespace onnxsmith::test
