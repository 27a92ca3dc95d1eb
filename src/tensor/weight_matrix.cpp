#include "tensor/weight_matrix.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"
#include "tensor/quantize_kernels.h"

namespace onnxsmith {
namespace {

constexpr int64_t float_bytes = sizeof(float);

size_t padded(int64_t columns) {
  return (columns + kernels::column_padding - 1) / kernels::column_padding * kernels::column_padding;
}

}  // namespace

WeightMatrix::WeightMatrix(const Tensor& matrix, std::string name)
    : tensor_(converted(matrix, ElementType::Float)),
      by_column_(tensor_.source().transposed_form(tensor_.dims())),
      name_(std::move(name)) {}

void WeightMatrix::read_rows(const Tile& tile, float* out) const {
  constexpr int64_t shortest_worth_a_call = 512;
  // A transposition inside the lazy op makes single rows very slow.
  const bool likes_large_reads =
      tensor_.source().chunk_bytes() > (uint64_t{1} << 20U) || columns() < shortest_worth_a_call;
  const Buffer whole(likes_large_reads ? tile.rows * columns() * float_bytes : 0);
  if (likes_large_reads) tensor_.read(tile.row * columns() * float_bytes, whole.span());
  for (int64_t r = 0; r < tile.rows; ++r) {
    const auto row = std::as_writable_bytes(std::span(out + r * tile.stride, tile.columns));
    if (likes_large_reads) {
      std::memcpy(row.data(), whole.data() + (r * columns() + tile.column) * float_bytes, row.size());
    } else {
      tensor_.read(((tile.row + r) * columns() + tile.column) * float_bytes, row);
    }
  }
}

void WeightMatrix::read_stored_columns(const Tile& tile, float* out) const {
  const Buffer stored(tile.columns * rows() * float_bytes);
  by_column_->read(tile.column * rows() * float_bytes, stored.span());
  kernels::transpose(stored.data(), rows(), reinterpret_cast<std::byte*>(out), tile.stride, tile.columns, rows(),
                     float_bytes);
}

void WeightMatrix::for_each_tile(int64_t first, int64_t count, int64_t row_multiple,
                                 const std::function<void(const Tile&)>& visit) const {
  constexpr int64_t stored_columns_at_once = 16;
  const int64_t tile_rows = by_column_ ? rows() : std::min(rows(), row_multiple);
  const int64_t tile_columns = by_column_ ? stored_columns_at_once : count;
  // One more line per row keeps a column's elements from sharing a set of the cache.
  const size_t stride = by_column_ ? padded(tile_columns) : padded(tile_columns) | kernels::column_padding;
  const Buffer buffer(tile_rows * stride * float_bytes);
  auto* values = reinterpret_cast<float*>(buffer.data());
  for (int64_t column = first; column < first + count; column += tile_columns) {
    for (int64_t row = 0; row < rows(); row += tile_rows) {
      const Tile tile{row,    std::min(tile_rows, rows() - row),
                      column, std::min(tile_columns, first + count - column),
                      values, stride};
      by_column_ ? read_stored_columns(tile, values) : read_rows(tile, values);
      for (int64_t r = 0; r < tile.rows && std::cmp_less(tile.columns, padded(tile.columns)); ++r)
        std::fill(values + r * stride + tile.columns, values + r * stride + padded(tile.columns), 0);
      visit(tile);
    }
  }
}

std::vector<float> WeightMatrix::read_columns(int64_t first, int64_t count, size_t stride) const {
  constexpr int64_t rows_at_once = 128;
  std::vector<float> values(rows() * stride);
  for_each_tile(first, count, rows_at_once, [&](const Tile& tile) {
    for (int64_t r = 0; r < tile.rows; ++r)
      std::copy_n(tile.values + r * tile.stride, tile.columns, &values[(tile.row + r) * stride + tile.column - first]);
  });
  return values;
}

bool WeightMatrix::has_values_of(const WeightMatrix& other) const {
  constexpr int64_t widest = 1024;
  if (tensor_.dims() != other.tensor_.dims()) return false;
  // Matrices that differ do so at once.
  for (int64_t first = 0, count = 1; first < columns(); first += count, count = std::min(widest, columns() - first)) {
    if (read_columns(first, count, count) != other.read_columns(first, count, count)) return false;
  }
  return true;
}

void WeightMatrix::refuse_not_finite() const {
  refuse("the weight '{}' holds NaN or infinity, or numbers close to it, so it cannot be quantized", name_);
}

}  // namespace onnxsmith
