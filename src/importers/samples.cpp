#include "importers/samples.h"

#include <algorithm>
#include <numbers>

#include "base/hash.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

uint64_t scrambled(uint64_t seed, uint64_t number) { return hash_mix(hash_mix(hash_mix(1, seed), number), number); }

}  // namespace

Tensor noise(const Ints& dims, uint64_t seed) {
  const auto entry = [seed](int64_t row, int64_t) {
    const double uniform = static_cast<double>(scrambled(seed, row) >> 11U) * 0x1p-52 - 1;
    return static_cast<float>(uniform * std::numbers::sqrt3);
  };
  return tabulated(element_count(dims).value(), 1, entry).reshaped(dims);
}

Tensor synthetic_tokens(int64_t rows, int64_t count, int64_t vocabulary) {
  // A vocabulary has its most frequent tokens right after the bytes. Rare ones make a model amplify any rounding.
  constexpr int64_t bytes = 260;
  constexpr int64_t frequent = 250;
  const int64_t first = vocabulary > bytes + frequent ? bytes : 0;
  const int64_t choices = first > 0 ? frequent : vocabulary;
  Ints ids(rows * count);
  for (size_t i = 0; i < ids.size(); ++i)
    ids[i] = first + static_cast<int64_t>((scrambled(ids.size(), i) >> 1U) % choices);
  if (count > 1) ids[0] = std::min<int64_t>(1, vocabulary - 1);
  if (count > 1 && rows > 1) ids.back() = vocabulary - 1;
  return Tensor::from_integers(ElementType::Int64, {rows, count}, ids);
}

}  // namespace onnxsmith
