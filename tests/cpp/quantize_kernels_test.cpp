#include "tensor/quantize_kernels.h"

#include <hwy/targets.h>

#include <cmath>

#include "base/error.h"
#include "passes/quantize/compensation.h"
#include "support.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith::test {
namespace {

constexpr ElementType fp32 = ElementType::Float;

Tensor gaussian(const Ints& dims, uint64_t seed, double deviation = 1) {
  std::mt19937_64 runtime(seed);
  std::vector<double> values(element_count(dims).value());
  for (double& value : values) value = std::normal_distribution(0.0, deviation)(runtime);
  return Tensor::from_doubles(fp32, dims, values);
}

std::vector<float> floats(const Tensor& tensor) {
  const auto values = tensor.doubles();
  return {values.begin(), values.end()};
}

template <class Test>
void on_each_instruction_set(Test test) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

BlockFormat random_format(Random& random) {
  constexpr std::array types{fp32, ElementType::Float16, ElementType::Bfloat16};
  return {random.between(0, 1) == 0 ? 4 : 8, 16 << random.between(0, 4), random.between(0, 1) == 0,
          types[random.between(0, 2)]};
}

/// What one block becomes, by the contract's formulas. With a stretch, its scale is refitted and not rounded.
std::vector<double> plain_block(std::span<const float> block, const BlockFormat& format,
                                std::optional<float> stretch = {}) {
  const float low = std::min(std::ranges::min(block), 0.0F);
  const float high = std::max(std::ranges::max(block), 0.0F);
  const auto top = static_cast<float>(format.top());
  auto zero = static_cast<float>(format.middle());
  float scale = format.symmetric ? (high > -low ? high : low) / -zero : (high - low) / top;
  if (!format.symmetric) zero = std::clamp(std::round(-low / scale), 0.0F, top);
  if (stretch) scale /= 1 + *stretch / (format.symmetric ? zero : top);
  if (stretch.value_or(0) != 0 && !format.symmetric)
    zero = std::clamp(std::round(top / 2 - (low + high) / 2 / scale), 0.0F, top);
  if (!stretch) scale = static_cast<float>(converted(Tensor::filled(fp32, {}, scale), format.scale_type).doubles()[0]);
  std::vector<double> values;
  double along = 0;
  double square = 0;
  for (const float x : block) {
    values.push_back((std::clamp(std::round(x * (scale == 0 ? 0 : 1 / scale) + zero), 0.0F, top) - zero) * scale);
    along += values.back() * x;
    square += values.back() * values.back();
  }
  for (double& value : values) value *= stretch ? along / square : 1;
  return values;
}

double squared_error(std::span<const float> wanted, std::span<const double> got) {
  double sum = 0;
  for (size_t i = 0; i < wanted.size(); ++i) sum += (wanted[i] - got[i]) * (wanted[i] - got[i]);
  return sum;
}

/// Calls check(block, what it became) for a random matrix, stored by row or by column.
template <class Check>
void for_each_block(Random& random, const BlockFormat& format, Scales scales, double deviation, Check check) {
  const int64_t rows = random.between(1, 600);
  const Tensor by_column = gaussian({random.between(1, 40), rows}, rows, deviation);
  const Tensor matrix = transposed(by_column, {1, 0});
  const auto got = dequantized(quantized({rows % 3 == 0 ? matrix : matrix.loaded(), "w"}, format, scales)).doubles();
  const auto source = floats(by_column);
  for (int64_t at = 0; at < by_column.count();) {
    const int64_t length = std::min(format.block, rows - at % rows);
    check(std::span(source).subspan(at, length), std::span(got).subspan(at, length));
    at += length;
  }
}

TEST(QuantizeKernels, PlainRoundingAgreesWithTheFormulas) {
  on_each_instruction_set([] {
    Random random(1);
    for (int round = 0; round < 24; ++round) {
      const BlockFormat format = random_format(random);
      for_each_block(random, format, Scales::Plain, round % 4 == 0 ? 1e-4 : 1, [&](auto block, auto got) {
        ASSERT_THAT(got, testing::ElementsAreArray(plain_block(block, format)));
      });
    }
  });
}

TEST(QuantizeKernels, SearchIsAsGoodAsItsBestCandidate) {
  on_each_instruction_set([] {
    Random random(2);
    for (int round = 0; round < 12; ++round) {
      BlockFormat format = random_format(random);
      format.scale_type = fp32;
      for_each_block(random, format, Scales::Searched, 1, [&](auto block, auto got) {
        double least = INFINITY;
        for (const float stretch : kernels::candidate_stretches(format))
          least = std::min(least, squared_error(block, plain_block(block, format, stretch)));
        ASSERT_LE(squared_error(block, got), least * 1.002 + 1e-10);
      });
    }
  });
}

TEST(QuantizeKernels, ProductsAgreeWithPlainLoops) {
  on_each_instruction_set([] {
    Random random(3);
    for (int round = 0; round < 8; ++round) {
      const int64_t m = random.between(1, 110);
      const int64_t n = random.between(1, 50);
      const int64_t depth = random.between(1, 300);
      const auto a = floats(gaussian({depth, m}, 1));
      const auto b = floats(gaussian({depth, n}, 2));
      std::vector<float> by_product(m * n, 1);
      std::vector<float> by_rows = by_product;
      std::vector<float> wanted = by_product;
      kernels::add_product(a.data(), m, b.data(), n, by_product.data(), n, m, n, depth);
      for (int64_t k = 0; k < depth * m; ++k) {
        kernels::add_scaled(&by_rows[k % m * n], &b[k / m * n], a[k], n);
        for (int64_t j = 0; j < n; ++j) wanted[k % m * n + j] += a[k] * b[k / m * n + j];
      }
      EXPECT_THAT(by_product, testing::Pointwise(testing::FloatNear(1e-3), wanted));
      EXPECT_THAT(by_rows, testing::Pointwise(testing::FloatNear(1e-3), wanted));
    }
  });
}

TEST(QuantizedMatrix, GivesTheSameBytesInAnyOrderOfReading) {
  const WeightMatrix matrix(gaussian({37, 5000}, 4), "w");
  const BlockFormat format{4, 16, false};
  const QuantizedMatrix in_order = quantized(matrix, format, Scales::Searched);
  const QuantizedMatrix reversed = quantized(matrix, format, Scales::Searched);
  const Bytes packed = in_order.packed.bytes();
  EXPECT_EQ(in_order.zero_points->bytes(), reversed.zero_points->bytes());
  EXPECT_EQ(in_order.scales.bytes(), reversed.scales.bytes());
  Bytes piece(50'000);
  reversed.packed.read(1001, piece);
  EXPECT_TRUE(std::ranges::equal(piece, std::span(packed).subspan(1001, piece.size())));
}

TEST(QuantizedMatrix, RefusesWhatIsNotFiniteAndKeepsZeros) {
  for (const double bad : {NAN, INFINITY, -INFINITY}) {
    std::vector<double> values(120, 1);
    values[77] = bad;
    EXPECT_THROW(quantized({Tensor::from_doubles(fp32, {40, 3}, values), "w"}, {}, Scales::Searched).packed.bytes(),
                 InputError);
  }
  EXPECT_THAT(dequantized(quantized({Tensor::filled(fp32, {20, 2}, 0), "w"}, {}, Scales::Searched)).doubles(),
              testing::Each(0));
}

TEST(Compensator, LowersTheErrorOnCorrelatedInputs) {
  constexpr int64_t size = 100;
  constexpr int64_t samples = 1000;
  constexpr int64_t columns = 200;
  auto inputs = floats(gaussian({samples, size}, 5, 0.2));
  kernels::add_product(floats(gaussian({10, samples}, 6)).data(), samples, floats(gaussian({10, size}, 7)).data(), size,
                       inputs.data(), size, samples, size, 10);
  InputMoments moments(size);
  moments.add(Tensor::from_doubles(fp32, {samples, size}, std::vector<double>(inputs.begin(), inputs.end())));
  const Tensor weights = gaussian({size, columns}, 8);
  const BlockFormat format{4, 32, false};
  const QuantizedMatrix searched = quantized({weights, "w"}, format, Scales::Searched);
  Bytes packed = searched.packed.bytes();
  Bytes scales = searched.scales.bytes();
  Bytes zeros = searched.zero_points->bytes();
  Compensator(std::move(moments))
      .quantize({weights, "w"}, format,
                [&](int64_t first, const Bytes& levels, const auto& own_scales, const Bytes& own_zeros) {
                  std::ranges::copy(levels, &packed[first * packed.size() / columns]);
                  std::ranges::copy(std::as_bytes(std::span(own_scales)), &scales[first * scales.size() / columns]);
                  std::ranges::copy(own_zeros, &zeros[first * zeros.size() / columns]);
                });
  const auto like = [](const Tensor& tensor, const Bytes& bytes) {
    return Tensor::from_bytes(tensor.type(), tensor.dims(), bytes);
  };
  const auto output_error = [&](const QuantizedMatrix& stored) {
    const auto got = dequantized(stored).doubles();
    const auto wanted = transposed(weights, {1, 0}).doubles();
    double total = 0;
    for (int64_t i = 0; i < 50 * columns; ++i) {
      double error = 0;
      for (int64_t k = 0; k < size; ++k)
        error += inputs[i / columns * size + k] * (got[i % columns * size + k] - wanted[i % columns * size + k]);
      total += error * error;
    }
    return total;
  };
  EXPECT_LT(output_error({format, size, like(searched.packed, packed), like(searched.scales, scales),
                          like(*searched.zero_points, zeros)}),
            0.3 * output_error(searched));
}

}  // namespace
}  // namespace onnxsmith::test
