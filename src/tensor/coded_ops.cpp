#include "tensor/coded_ops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"
#include "tensor/origin.h"

namespace onnxsmith {
namespace {

constexpr int64_t float_bytes = sizeof(float);
using Levels = std::array<int8_t, BlockCodec::most_weights>;
using GroupNumbers = std::array<float, BlockCodec::most_weights / 16>;

class DecodedSource final : public TensorSource {
 public:
  DecodedSource(Tensor blocks, const BlockCodec& codec) : blocks_(std::move(blocks)), codec_(codec) {}

  const BlockCodec& codec() const { return codec_; }

  template <class Visit>
  void for_each_block(int64_t first, int64_t count, Visit visit) const {
    const Buffer bytes(count * codec_.bytes);
    blocks_.read(first * codec_.bytes, bytes.span());
    for (int64_t i = 0; i < count; ++i) visit(reinterpret_cast<const uint8_t*>(bytes.data()) + i * codec_.bytes);
  }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    const int64_t block_bytes = codec_.weights * float_bytes;
    int64_t skipped = static_cast<int64_t>(offset) % block_bytes;
    Levels levels{};
    GroupNumbers scales{};
    GroupNumbers offsets{};
    std::array<float, BlockCodec::most_weights> values{};
    const int64_t count = (skipped + std::ssize(out) + block_bytes - 1) / block_bytes;
    for_each_block(static_cast<int64_t>(offset) / block_bytes, count, [&](const uint8_t* block) {
      codec_.levels(block, levels.data());
      codec_.scales(block, scales.data(), offsets.data());
      for (int64_t first = 0, group = 0; first < codec_.weights; first += codec_.group, ++group) {
        for (int64_t i = first; i < first + codec_.group; ++i)
          values[i] = static_cast<float>(levels[i]) * scales[group] + offsets[group];
      }
      const size_t length = std::min<size_t>(block_bytes - skipped, out.size());
      std::memcpy(out.data(), &values[skipped / float_bytes], length);
      out = out.subspan(length);
      skipped = 0;
    });
  }

 private:
  Tensor blocks_;
  const BlockCodec& codec_;
};

/// Weights that lie side by side. With a source, they start a block of that.
struct Run {
  const DecodedSource* source;
  int64_t first_block;
  int64_t weights;
  float factor;
};

Run run_at(const Tensor& tensor, int64_t element) {
  ByteOrigin at{&tensor, static_cast<uint64_t>(element) * float_bytes, UINT64_MAX};
  while (at.tensor->type() == ElementType::Float) {
    at.length = std::min(at.length, at.tensor->byte_size() - at.offset);
    const auto* step = dynamic_cast<const Traceable*>(&at.tensor->source());
    const auto before = step ? step->origin(at.offset) : std::nullopt;
    if (!before) break;
    at = {before->tensor, before->offset, std::min(at.length, before->length), at.factor * before->factor};
  }
  const auto first = static_cast<int64_t>(at.offset / float_bytes);
  const auto weights = static_cast<int64_t>(at.length / float_bytes);
  const auto* source = dynamic_cast<const DecodedSource*>(&at.tensor->source());
  if (!source || first % source->codec().weights != 0) return {nullptr, 0, weights, 1};
  return {source, first / source->codec().weights, weights, at.factor};
}

/// The packed levels or the scales of a matrix, row by row.
class OwnLevelsSource final : public TensorSource {
 public:
  enum class Part : uint8_t { Packed, Scales };

  OwnLevelsSource(Tensor matrix, const BlockFormat& format, Part part, std::string name)
      : matrix_(std::move(matrix)), format_(format), part_(part), name_(std::move(name)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const int64_t width = matrix_.dims()[1];
    const int64_t row_bytes = format_.blocks(width) * (part_ == Part::Packed ? format_.block_bytes() : float_bytes);
    const int64_t first = static_cast<int64_t>(offset) / row_bytes;
    const int64_t end = (static_cast<int64_t>(offset + out.size()) + row_bytes - 1) / row_bytes;
    const Buffer rows((end - first) * row_bytes);
    std::byte* to = rows.data();
    for (int64_t done = first * width; done < end * width;) {
      Run run = run_at(matrix_, done);
      ensure(run.source && holds_levels_of(format_, run.source->codec()), "a row has no levels of its own");
      run.weights = std::min(run.weights, end * width - done);
      to = part_ == Part::Packed ? pack(run, to) : copy_scales(run, to);
      done += run.weights;
    }
    std::memcpy(out.data(), rows.data() + offset % row_bytes, out.size());
  }

  // A scale is read with all the levels of its block.
  uint64_t chunk_bytes() const override { return uint64_t{1} << (part_ == Part::Packed ? 20U : 17U); }

 private:
  std::byte* pack(const Run& run, std::byte* to) const {
    const BlockCodec& codec = run.source->codec();
    const int64_t bytes = codec.weights * format_.bits / 8;
    const bool has_pairs = format_.bits == 4;
    Levels levels{};
    run.source->for_each_block(run.first_block, run.weights / codec.weights, [&](const uint8_t* block) {
      codec.levels(block, levels.data());
      std::byte* __restrict out = std::exchange(to, to + bytes);
      if (has_pairs) {
        for (int64_t i = 0; i < bytes; ++i)
          out[i] = static_cast<std::byte>((levels[2 * i] + 8) | (levels[2 * i + 1] + 8) << 4);
      } else {
        for (int64_t i = 0; i < bytes; ++i) out[i] = static_cast<std::byte>(levels[i] + 128);
      }
    });
    return to;
  }

  std::byte* copy_scales(const Run& run, std::byte* to) const {
    constexpr float first_overflowing_fp16 = 65520;
    const float limit = format_.scale_type == ElementType::Float16 ? first_overflowing_fp16 : INFINITY;
    const BlockCodec& codec = run.source->codec();
    GroupNumbers scales{};
    run.source->for_each_block(run.first_block, run.weights / codec.weights, [&](const uint8_t* block) {
      codec.scales(block, scales.data(), nullptr);
      for (const float own : std::span(scales).first(codec.weights / codec.group)) {
        const float scale = own * run.factor;
        if (std::isnan(scale) || std::abs(scale) >= limit)
          refuse("the weight '{}' has a block whose scale is {}", name_, scale);
        std::memcpy(std::exchange(to, to + float_bytes), &scale, float_bytes);
      }
    });
    return to;
  }

  Tensor matrix_;
  BlockFormat format_;
  Part part_;
  std::string name_;
};

}  // namespace

Tensor decoded(const Tensor& blocks, const BlockCodec& codec, Ints dims) {
  Tensor tensor(ElementType::Float, std::move(dims), std::make_shared<DecodedSource>(blocks, codec));
  ensure(tensor.rank() > 0 && tensor.dims().back() % codec.weights == 0 &&
             std::cmp_equal(tensor.count() / codec.weights * codec.bytes, blocks.byte_size()),
         "the blocks do not fit their tensor");
  return tensor;
}

bool has_coded_input(const Tensor& tensor) {
  return dynamic_cast<const DecodedSource*>(&tensor.source()) ||
         std::ranges::any_of(tensor.source().inputs(), has_coded_input);
}

std::vector<CodedRows> coded_rows(const Tensor& matrix) {
  const int64_t width = matrix.dims()[1];
  std::vector<CodedRows> all;
  for (int64_t row = 0; row < matrix.dims()[0];) {
    const Run run = run_at(matrix, row * width);
    const bool is_coded = run.source && run.weights % width == 0 && width % run.source->codec().weights == 0;
    const BlockCodec* codec = is_coded ? &run.source->codec() : nullptr;
    if (all.empty() || all.back().codec != codec) all.push_back({0, codec});
    const int64_t count = std::max<int64_t>(run.weights / width, 1);
    all.back().count += count;
    row += count;
  }
  return all;
}

bool holds_levels_of(const BlockFormat& format, const BlockCodec& codec) {
  return format.symmetric && format.block == codec.group && codec.level_bits > 0 && codec.level_bits <= format.bits;
}

QuantizedMatrix with_own_levels(const Tensor& matrix, const BlockFormat& format, const std::string& name) {
  using enum OwnLevelsSource::Part;
  const auto part = [&](auto which) { return std::make_shared<OwnLevelsSource>(matrix, format, which, name); };
  const int64_t columns = matrix.dims()[0];
  const int64_t blocks = format.blocks(matrix.dims()[1]);
  return {format,
          matrix.dims()[1],
          {ElementType::Uint8, {columns, blocks, format.block_bytes()}, part(Packed)},
          converted({ElementType::Float, {columns, blocks}, part(Scales)}, format.scale_type)};
}

}  // namespace onnxsmith
