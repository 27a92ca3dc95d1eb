#include <gmock/gmock.h>

#include <atomic>

#include "base/parallel.h"
#include "base/random.h"

namespace onnxsmith::test {
namespace {

// The figures are those of libstdc++ 15 for a fresh distribution at each draw.
TEST(RandomNumbers, AreTheSameWithEveryStandardLibrary) {
  RandomNumbers random(7);
  for (const double wanted : {0x1.bed1e6a2baf17p-1, 0x1.183903ee6628bp-1, -0x1.9c1e13533bf65p+0})
    EXPECT_EQ(random.normal(), wanted);
  for (const int64_t wanted : {105, 32, 127, 127, 109}) EXPECT_EQ(random.between(-9, 127), wanted);
  // So wide a range rejects every other draw.
  constexpr int64_t far = int64_t{1} << 62U;
  double sum = 0;
  uint64_t hash = 0;
  for (int i = 0; i < 10000; ++i) {
    sum += random.normal();
    hash = hash * 31 + random.between(-far, far);
  }
  EXPECT_EQ(sum, 0x1.f238e4eddf23fp+2);
  EXPECT_EQ(hash, 9359369484182585305U);
}

TEST(ParallelFor, NestsAndPassesAFailureOn) {
  set_thread_count(3);
  const auto fails = [](size_t i) { i == 40 ? throw std::range_error("forty") : void(); };
  EXPECT_THROW(parallel_for(100, fails), std::range_error);
  std::atomic<size_t> sum = 0;
  parallel_for(10, [&](size_t i) { parallel_for(10, [&](size_t j) { sum += 10 * i + j; }); });
  EXPECT_EQ(sum, 4950U);
  set_thread_count(0);
}

}  // namespace
}  // namespace onnxsmith::test
