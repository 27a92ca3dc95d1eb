// Lazy ops that work whole rows out.

#include <cstring>

#include "base/error.h"
#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"

namespace onnxsmith {
namespace {

constexpr uint64_t float_bytes = sizeof(float);

class TableSource final : public TensorSource {
 public:
  TableSource(uint64_t columns, TableEntry entry) : columns_(columns), entry_(std::move(entry)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    for (uint64_t at = 0; at < out.size(); at += float_bytes) {
      const uint64_t index = (offset + at) / float_bytes;
      const float value = entry_(static_cast<int64_t>(index / columns_), static_cast<int64_t>(index % columns_));
      std::memcpy(&out[at], &value, sizeof value);
    }
  }

 private:
  uint64_t columns_;
  TableEntry entry_;
};

class LowRankSource final : public LazySource {
 public:
  LowRankSource(Tensor matrix, Tensor left, Tensor right)
      : LazySource(std::move(matrix)), left_(std::move(left)), right_(std::move(right)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    input().read(offset, out);
    const uint64_t rank = right_.dims()[0];
    const uint64_t columns = right_.dims()[1];
    const uint64_t first = offset / float_bytes;
    const uint64_t count = out.size() / float_bytes;
    // Read anew each time, so that memory does not grow with the number of matrices.
    const Buffer right(right_.byte_size());
    right_.read(0, right.span());
    std::vector<float> left(((first + count + columns - 1) / columns - first / columns) * rank);
    left_.read(first / columns * rank * float_bytes, std::as_writable_bytes(std::span(left)));
    for_each_period(first, count, columns, [&](auto row, auto within, auto done, auto length) {
      kernels::add_combination(reinterpret_cast<float*>(out.data()) + done, length,
                               &left[(row - first / columns) * rank],
                               reinterpret_cast<const float*>(right.data()) + within, rank, columns);
    });
  }

 private:
  Tensor left_;
  Tensor right_;
};

}  // namespace

Tensor tabulated(int64_t rows, int64_t columns, TableEntry entry) {
  return {ElementType::Float, {rows, columns}, std::make_shared<TableSource>(columns, std::move(entry))};
}

Tensor plus_product(const Tensor& matrix, const Tensor& left, const Tensor& right) {
  ensure(left.rank() == 2 && right.rank() == 2 && left.dims()[1] == right.dims()[0] &&
             matrix.dims() == Ints{left.dims()[0], right.dims()[1]},
         "the factors do not fit the matrix");
  constexpr ElementType fp32 = ElementType::Float;
  return {fp32, matrix.dims(),
          std::make_shared<LowRankSource>(converted(matrix, fp32), converted(left, fp32), converted(right, fp32))};
}

}  // namespace onnxsmith
