#include "tensor/quantize_ops.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"
#include "tensor/quantize_kernels.h"

namespace onnxsmith {
namespace {

constexpr ElementType bytes_type = ElementType::Uint8;

/// Quantizes a matrix panel by panel, for the three tensors that hold the result.
class Quantizer {
 public:
  enum Part : uint8_t { Packed, ScalesPart, ZeroPoints };

  Quantizer(WeightMatrix matrix, const BlockFormat& format, Scales scales)
      : matrix_(std::move(matrix)),
        format_(format),
        blocks_(format.blocks(matrix_.rows())),
        stretches_(scales == Scales::Searched ? kernels::candidate_stretches(format) : std::vector<float>{}) {
    // Wide enough for efficient reads, narrow enough that a strip stays in the cache.
    constexpr int64_t widest = 2048;
    constexpr int64_t largest_panel = int64_t{8} << 20U;
    constexpr auto padding = static_cast<int64_t>(kernels::column_padding);
    const int64_t most = std::clamp(largest_panel / column_bytes(Packed), padding, widest);
    const int64_t panels = (matrix_.columns() + most - 1) / most;
    panel_ = ((matrix_.columns() + panels - 1) / panels + padding - 1) / padding * padding;
  }

  int64_t column_bytes(Part part) const {
    if (part == ZeroPoints) return format_.zero_point_bytes(matrix_.rows());
    return blocks_ * (part == Packed ? format_.block_bytes() : bits_of(format_.scale_type) / 8);
  }
  int64_t panel_bytes(Part part) const { return panel_ * column_bytes(part); }

  void read(Part part, uint64_t offset, std::span<std::byte> out) {
    for_each_period(offset, out.size(), panel_bytes(part), [&](auto panel, auto within, auto done, auto length) {
      const int64_t width = column_bytes(part);
      const int64_t start = static_cast<int64_t>(panel) * panel_;
      const bool is_whole = within == 0 && std::cmp_equal(length, std::min(panel_, matrix_.columns() - start) * width);
      if (is_whole && part == Packed) return keep(panel, compute(start, length / width, &out[done]));
      Bytes bytes = is_whole ? take(part, panel) : Bytes{};
      if (bytes.empty()) {
        const int64_t count = (within + length + width - 1) / width - within / width;
        bytes.resize(count * column_bytes(Packed));
        Byproducts rest = compute(start + within / width, count, bytes.data());
        if (part != Packed) bytes = std::move(part == ScalesPart ? rest.scales : rest.zero_points);
      }
      std::memcpy(&out[done], &bytes[within % width], length);
    });
  }

 private:
  struct Byproducts {
    Bytes scales;
    Bytes zero_points;
  };

  void keep(uint64_t panel, Byproducts byproducts) {
    const std::scoped_lock lock(mutex_);
    waiting_[{ScalesPart, panel}] = std::move(byproducts.scales);
    waiting_[{ZeroPoints, panel}] = std::move(byproducts.zero_points);
  }

  Bytes take(Part part, uint64_t panel) {
    const std::scoped_lock lock(mutex_);
    auto entry = waiting_.extract({part, panel});
    return entry ? std::move(entry.mapped()) : Bytes{};
  }

  Byproducts compute(int64_t first, int64_t count, std::byte* packed) const {
    constexpr int64_t word = 4;
    const size_t stride = count + kernels::column_padding;
    const int64_t block_words = format_.block_bytes() / word;
    const int64_t column_words = blocks_ * block_words;
    // Each column gets whole cache lines at a time.
    constexpr int64_t line_words = 16;
    const int64_t blocks_at_once = std::max<int64_t>(line_words / block_words, 1);
    std::vector<uint32_t> words(blocks_at_once * block_words * stride);
    const Buffer grid_buffer(2 * blocks_ * stride * sizeof(float));
    auto* scales = reinterpret_cast<float*>(grid_buffer.data());
    float* zeros = scales + blocks_ * stride;
    matrix_.for_each_tile(first, count, format_.block, [&](const WeightMatrix::Tile& tile) {
      const int64_t at = tile.column - first;
      for (int64_t row = 0; row < tile.rows; row += format_.block) {
        const int64_t block = (tile.row + row) / format_.block;
        const int64_t held = block % blocks_at_once;
        const kernels::BlockStrip strip{tile.values + row * tile.stride, tile.stride,
                                        static_cast<size_t>(std::min(format_.block, tile.rows - row)),
                                        static_cast<size_t>(tile.columns)};
        if (!kernels::quantize_strip(strip, format_, stretches_, scales + block * stride + at,
                                     zeros + block * stride + at, &words[held * block_words * stride], stride))
          matrix_.refuse_not_finite();
        if (held + 1 < blocks_at_once && block + 1 < blocks_) continue;
        kernels::transpose(reinterpret_cast<const std::byte*>(words.data()), stride,
                           packed + (at * column_words + (block - held) * block_words) * word, column_words,
                           (held + 1) * block_words, tile.columns, word);
      }
    });
    fill_spare_slots(count, packed);
    return byproducts(scales, zeros, stride, count);
  }

  /// ONNX Runtime leaves in the unused half of a last byte what it had in the byte before, within a pair of blocks.
  void fill_spare_slots(int64_t count, std::byte* packed) const {
    const int64_t last = matrix_.rows() - 1;
    if (format_.bits != 4 || last % 2 != 0 || last % (2 * format_.block) == 0) return;
    for (int64_t column = 0; column < count; ++column) {
      std::byte* byte = packed + column * column_bytes(Packed) + last / 2;
      byte[0] |= byte[-1] & std::byte{0xf0};
    }
  }

  Byproducts byproducts(const float* scales, const float* zeros, size_t stride, int64_t count) const {
    Bytes by_column(count * blocks_ * sizeof(float));
    kernels::transpose(reinterpret_cast<const std::byte*>(scales), stride, by_column.data(), blocks_, blocks_, count,
                       sizeof(float));
    Byproducts rest{std::move(by_column)};
    if (format_.scale_type != ElementType::Float)
      rest.scales = converted(Tensor::from_bytes(ElementType::Float, {count, blocks_}, std::move(rest.scales)),
                              format_.scale_type)
                        .bytes();
    if (format_.symmetric) return rest;
    rest.zero_points.resize(count * column_bytes(ZeroPoints));
    for (int64_t column = 0; column < count; ++column)
      pack_zero_points(zeros + column, stride, blocks_, format_, &rest.zero_points[column * column_bytes(ZeroPoints)]);
    return rest;
  }

  WeightMatrix matrix_;
  BlockFormat format_;
  int64_t blocks_;
  std::vector<float> stretches_;
  int64_t panel_ = 0;
  std::mutex mutex_;
  std::map<std::pair<Part, uint64_t>, Bytes> waiting_;
};

class QuantizedSource final : public TensorSource {
 public:
  QuantizedSource(std::shared_ptr<Quantizer> quantizer, Quantizer::Part part)
      : quantizer_(std::move(quantizer)), part_(part) {}

  void read(uint64_t offset, std::span<std::byte> out) const override { quantizer_->read(part_, offset, out); }
  uint64_t chunk_bytes() const override { return quantizer_->panel_bytes(part_); }
  bool is_byproduct() const override { return part_ != Quantizer::Packed; }
  // Any small read costs whole columns, so no layout lazy op should be put on top.
  int depth() const override { return deepest_op; }

 private:
  std::shared_ptr<Quantizer> quantizer_;
  Quantizer::Part part_;
};

int level_at(std::span<const std::byte> packed, int64_t index, int bits) {
  return bits == 8 ? std::to_integer<int>(packed[index])
                   : std::to_integer<int>(packed[index / 2] >> (index % 2 * 4) & std::byte{0xf});
}

class DequantizedSource final : public TensorSource {
 public:
  explicit DequantizedSource(QuantizedMatrix matrix) : matrix_(std::move(matrix)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const int64_t rows = matrix_.rows;
    const auto start = static_cast<int64_t>(offset / sizeof(float));
    const auto count = static_cast<int64_t>(out.size() / sizeof(float));
    const int64_t first = start / rows;
    const int64_t columns = (start + count + rows - 1) / rows - first;
    const auto part = [&](const Tensor& tensor) {
      Bytes bytes(columns * (tensor.byte_size() / matrix_.columns()));
      tensor.read(first * (tensor.byte_size() / matrix_.columns()), bytes);
      return bytes;
    };
    const BlockFormat& format = matrix_.format;
    const int64_t blocks = format.blocks(rows);
    const Bytes packed = part(matrix_.packed);
    const Bytes scales = part(converted(matrix_.scales, ElementType::Float));
    const Bytes zeros = matrix_.zero_points ? part(*matrix_.zero_points) : Bytes{};
    auto* values = reinterpret_cast<float*>(out.data());
    for (int64_t done = 0; done < count;) {
      const int64_t column = (start + done) / rows - first;
      const int64_t row = (start + done) % rows;
      const int64_t block = row / format.block;
      const float scale = reinterpret_cast<const float*>(scales.data())[column * blocks + block];
      const int zero = zeros.empty() ? format.middle()
                                     : level_at(std::span(zeros).subspan(column * format.zero_point_bytes(rows)), block,
                                                format.bits);
      const int64_t run = std::min({count - done, rows - row, (block + 1) * format.block - row});
      const auto levels = std::span(packed).subspan(column * (packed.size() / columns));
      for (int64_t i = 0; i < run; ++i)
        values[done + i] = static_cast<float>(level_at(levels, row + i, format.bits) - zero) * scale;
      done += run;
    }
  }

 private:
  QuantizedMatrix matrix_;
};

/// One byte for each 4-bit number.
class SpreadSource final : public LazySource {
 public:
  using LazySource::LazySource;

  void read(uint64_t offset, std::span<std::byte> out) const override {
    Bytes packed((offset + out.size() + 1) / 2 - offset / 2);
    input().read(offset / 2, packed);
    for (size_t i = 0; i < out.size(); ++i)
      out[i] = static_cast<std::byte>(level_at(packed, static_cast<int64_t>(offset % 2 + i), 4));
  }
};

/// From one byte for each number to a type of 4 or 8 bits.
class LevelSource final : public LazySource {
 public:
  LevelSource(Tensor input, ElementType type) : LazySource(std::move(input)), type_(type) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (bits_of(type_) == 8) {
      input().read(offset, out);
    } else {
      Bytes levels(2 * out.size());
      input().read(2 * offset, std::span(levels).first(std::min(levels.size(), input().byte_size() - 2 * offset)));
      for (size_t i = 0; i < out.size(); ++i) out[i] = levels[2 * i] | levels[2 * i + 1] << 4;
    }
    // Flipping the top bit subtracts the middle.
    const auto signs =
        static_cast<std::byte>(type_ == ElementType::Int4 ? 0x88 : (type_ == ElementType::Int8 ? 0x80 : 0));
    for (std::byte& byte : out) byte ^= signs;
  }

 private:
  ElementType type_;
};

}  // namespace

void pack_zero_points(const float* zeros, size_t stride, int64_t blocks, const BlockFormat& format, std::byte* out) {
  const auto zero = [&](int64_t block) {
    return static_cast<std::byte>(block < blocks ? static_cast<int>(zeros[block * stride]) : format.middle());
  };
  for (int64_t block = 0; block < blocks; block += 8 / format.bits)
    *out++ = format.bits == 8 ? zero(block) : zero(block) | zero(block + 1) << 4;
}

QuantizedMatrix quantized(const WeightMatrix& matrix, const BlockFormat& format, Scales scales) {
  const auto quantizer = std::make_shared<Quantizer>(matrix, format, scales);
  const auto part = [&](Quantizer::Part which) { return std::make_shared<QuantizedSource>(quantizer, which); };
  const int64_t blocks = format.blocks(matrix.rows());
  QuantizedMatrix result{format,
                         matrix.rows(),
                         {bytes_type, {matrix.columns(), blocks, format.block_bytes()}, part(Quantizer::Packed)},
                         {format.scale_type, {matrix.columns(), blocks}, part(Quantizer::ScalesPart)}};
  if (!format.symmetric)
    result.zero_points =
        Tensor(bytes_type, {matrix.columns(), format.zero_point_bytes(matrix.rows())}, part(Quantizer::ZeroPoints));
  return result;
}

Tensor dequantized(const QuantizedMatrix& matrix) {
  return {ElementType::Float, {matrix.columns(), matrix.rows}, std::make_shared<DequantizedSource>(matrix)};
}

Tensor levels_by_row(const Tensor& packed, int64_t count, ElementType type) {
  const int64_t rows = packed.dims()[0];
  Tensor levels = packed.reshaped({rows, packed.count() / rows});
  if (bits_of(type) == 4) levels = {bytes_type, {rows, 2 * levels.dims()[1]}, std::make_shared<SpreadSource>(levels)};
  return {type, {count, rows}, std::make_shared<LevelSource>(sliced(transposed(levels, {1, 0}), 0, 0, count), type)};
}

}  // namespace onnxsmith
