#include "base/random.h"

#include <hwy/base.h>

#include <algorithm>
#include <cmath>

namespace onnxsmith {

// Lemire's method: the upper word of a product, drawn again where the lower one would make it uneven.
int64_t RandomNumbers::between(int64_t low, int64_t high) {
  const uint64_t choices = static_cast<uint64_t>(high) - low + 1;
  const uint64_t surplus = (0 - choices) % choices;
  uint64_t choice = 0;
  while (hwy::Mul128(bits_(), choices, &choice) < surplus) {
  }
  return static_cast<int64_t>(low + choice);
}

// Marsaglia's polar method, of whose pair of numbers the second is used.
double RandomNumbers::normal() {
  const auto coordinate = [&] { return 2 * std::min(static_cast<double>(bits_()) * 0x1p-64, 1 - 0x1p-53) - 1; };
  while (true) {
    const double x = coordinate();
    const double y = coordinate();
    if (const double square = x * x + y * y; square > 0 && square <= 1)
      return y * std::sqrt(-2 * std::log(square) / square);
  }
}

}  // namespace onnxsmith
