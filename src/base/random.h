#pragma once

#include <cstdint>
#include <random>

namespace onnxsmith {

/// The standard fixes what its engines give, but not its distributions, and synthetic inputs decide some results.
class RandomNumbers {
 public:
  explicit RandomNumbers(uint64_t seed) : bits_(seed) {}

  /// Both ends included; they must not span all of int64.
  int64_t between(int64_t low, int64_t high);
  /// With mean 0 and deviation 1.
  double normal();

 private:
  std::mt19937_64 bits_;
};

}  // namespace onnxsmith
