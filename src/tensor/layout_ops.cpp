#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"
#include "tensor/origin.h"

namespace onnxsmith {
namespace {

uint64_t width_of(const Tensor& tensor) { return bits_of(tensor.type()) / 8; }

/// The bytes from one index of `axis` to the next.
uint64_t stride_of(const Tensor& tensor, int64_t axis) {
  return element_count(std::span(tensor.dims()).subspan(axis + 1)).value() * width_of(tensor);
}

/// `count` runs of `length` bytes, `stride` bytes apart.
struct Runs {
  uint64_t offset;
  uint64_t stride;
  uint64_t length;
  uint64_t count;
};

/// Reads the runs to `out`, `out_stride` bytes apart. Short gaps are read too, since a system call costs more.
void gather(const Tensor& tensor, Runs runs, std::byte* out, uint64_t out_stride) {
  constexpr uint64_t longest_gap_read = 4096;
  constexpr uint64_t batch_bytes = uint64_t{1} << 18U;
  if (runs.stride == runs.length && out_stride == runs.length)
    return tensor.read(runs.offset, {out, runs.count * runs.length});
  const uint64_t batch =
      runs.stride - runs.length > longest_gap_read ? 1 : std::min(runs.count, batch_bytes / runs.stride);
  if (batch <= 1) {
    for (uint64_t i = 0; i < runs.count; ++i)
      tensor.read(runs.offset + i * runs.stride, {out + i * out_stride, runs.length});
    return;
  }
  const Buffer buffer(batch * runs.stride);
  for (uint64_t first = 0; first < runs.count; first += batch) {
    const uint64_t count = std::min(batch, runs.count - first);
    tensor.read(runs.offset + first * runs.stride, buffer.span().first((count - 1) * runs.stride + runs.length));
    for (uint64_t i = 0; i < count; ++i) {
      std::memcpy(out + (first + i) * out_stride, buffer.data() + i * runs.stride, runs.length);
    }
  }
}

/// Cuts a range into a partial row, a block of whole rows and a partial row, and calls
/// visit(first row, rows, start within a row, length within a row, destination) for each that exists.
template <class Visit>
void for_each_row_block(uint64_t offset, std::span<std::byte> out, uint64_t row, Visit visit) {
  while (!out.empty()) {
    const uint64_t within = offset % row;
    const uint64_t length = std::min<uint64_t>(row - within, out.size());
    const uint64_t rows = length == row ? out.size() / row : 1;
    visit(offset / row, rows, within, length, out.data());
    offset += rows * length;
    out = out.subspan(rows * length);
  }
}

class SliceSource final : public LazySource, public Traceable {
 public:
  SliceSource(Tensor input, Runs runs) : LazySource(std::move(input)), runs_(runs) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    for_each_row_block(offset, out, runs_.length, [&](auto row, auto rows, auto within, auto length, std::byte* to) {
      gather(input(), {runs_.offset + row * runs_.stride + within, runs_.stride, length, rows}, to, length);
    });
  }

  std::optional<ByteOrigin> origin(uint64_t offset) const override {
    const uint64_t within = offset % runs_.length;
    return ByteOrigin{&input(), runs_.offset + offset / runs_.length * runs_.stride + within, runs_.length - within};
  }

 private:
  Runs runs_;
};

class ConcatSource final : public TensorSource, public Traceable {
 public:
  ConcatSource(std::vector<Tensor> parts, int64_t axis) : parts_(std::move(parts)), starts_{0} {
    for (const Tensor& part : parts_) {
      starts_.push_back(starts_.back() + part.dims()[axis] * stride_of(part, axis));
      depth_ = std::max(depth_, part.source().depth() + 1);
      chunk_bytes_ = std::max(chunk_bytes_, part.source().chunk_bytes());
    }
  }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    for_each_row_block(offset, out, starts_.back(), [&](auto row, auto rows, auto within, auto length, std::byte* to) {
      for (size_t i = 0; i < parts_.size(); ++i) {
        const uint64_t from = std::max(within, starts_[i]);
        const uint64_t until = std::min(within + length, starts_[i + 1]);
        const uint64_t part_row = starts_[i + 1] - starts_[i];
        if (from >= until) continue;
        gather(parts_[i], {row * part_row + from - starts_[i], part_row, until - from, rows}, to + from - within,
               length);
      }
    });
  }
  int depth() const override { return depth_; }
  uint64_t chunk_bytes() const override { return chunk_bytes_; }
  std::vector<Tensor> inputs() const override { return parts_; }

  std::optional<ByteOrigin> origin(uint64_t offset) const override {
    const uint64_t within = offset % starts_.back();
    const size_t i = std::ranges::upper_bound(starts_, within) - starts_.begin() - 1;
    const uint64_t row_start = offset / starts_.back() * (starts_[i + 1] - starts_[i]);
    return ByteOrigin{&parts_[i], row_start + within - starts_[i], starts_[i + 1] - within};
  }

  std::optional<Tensor> transposed_form(const Ints& dims) const override {
    std::vector<Tensor> forms;
    for (const Tensor& part : parts_) {
      const auto form =
          part.rank() == 2 && part.dims()[0] == dims[0] ? part.source().transposed_form(part.dims()) : std::nullopt;
      if (!form) return std::nullopt;
      forms.push_back(*form);
    }
    const bool joins_columns = starts_.back() == dims[1] * width_of(parts_[0]);
    return joins_columns ? std::optional(concatenated(forms, 0)) : std::nullopt;
  }

 private:
  std::vector<Tensor> parts_;
  std::vector<uint64_t> starts_;  // of each part within a row of the result, in bytes
  int depth_ = 0;
  uint64_t chunk_bytes_ = 0;
};

/// Reads [batch, rows, columns] of cells as [batch, columns, rows]. Every permutation is a few of these.
class SwapSource final : public LazySource, public Traceable {
 public:
  SwapSource(Tensor input, uint64_t rows, uint64_t columns, uint64_t cell)
      : LazySource(std::move(input)), rows_(rows), columns_(columns), cell_(cell) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const uint64_t matrix = rows_ * columns_ * cell_;
    for_each_row_block(offset, out, matrix, [&](auto first, auto count, auto within, auto length, std::byte* to) {
      if (length == matrix && matrix <= strip_bytes) return read_matrices(first, count, to);
      for (uint64_t i = 0; i < count; ++i) read_part((first + i) * matrix, within, {to + i * length, length});
    });
  }

  std::optional<Tensor> transposed_form(const Ints& dims) const override {
    const bool swaps_all =
        std::cmp_equal(dims[0], columns_) && std::cmp_equal(dims[1], rows_) && cell_ == width_of(input());
    return swaps_all ? std::optional(input().reshaped({dims[1], dims[0]})) : std::nullopt;
  }

  std::optional<ByteOrigin> origin(uint64_t offset) const override {
    const uint64_t cells = offset / cell_;
    const uint64_t within = cells % (rows_ * columns_);
    const uint64_t before = cells - within + within % rows_ * columns_ + within / rows_;
    return ByteOrigin{&input(), before * cell_ + offset % cell_, cell_ - offset % cell_};
  }

  /// A range of whole matrices as a swap of its own, which a later one can undo. Null for any other range.
  std::shared_ptr<SwapSource> matrices(uint64_t offset, uint64_t length) const {
    const uint64_t matrix = rows_ * columns_ * cell_;
    if (length == 0 || offset % matrix != 0 || length % matrix != 0) return nullptr;
    const auto elements = [&](uint64_t bytes) { return static_cast<int64_t>(bytes / width_of(input())); };
    const Tensor own = sliced(input().reshaped({input().count()}), 0, elements(offset), elements(length));
    return std::make_shared<SwapSource>(own, rows_, columns_, cell_);
  }

  /// The input, if that further swap only undoes this one.
  std::optional<Tensor> undone_by(uint64_t rows, uint64_t columns, uint64_t cell) const {
    return rows == columns_ && columns == rows_ && cell == cell_ ? std::optional(input()) : std::nullopt;
  }

  // Each panel of the output walks all rows of the input, so panels should be wide.
  uint64_t chunk_bytes() const override {
    return rows_ * columns_ * cell_ <= strip_bytes ? LazySource::chunk_bytes() : uint64_t{16} << 20U;
  }

 private:
  static constexpr uint64_t strip_bytes = uint64_t{1} << 18U;

  void swap(const std::byte* in, uint64_t rows, uint64_t columns, std::byte* out, uint64_t out_stride) const {
    if (cell_ <= 16 && std::has_single_bit(cell_))
      return kernels::transpose(in, columns, out, out_stride, rows, columns, cell_);
    for (uint64_t r = 0; r < rows; ++r) {
      for (uint64_t c = 0; c < columns; ++c) {
        std::memcpy(out + (c * out_stride + r) * cell_, in + (r * columns + c) * cell_, cell_);
      }
    }
  }

  void read_matrices(uint64_t first, uint64_t count, std::byte* out) const {
    const uint64_t matrix = rows_ * columns_ * cell_;
    const uint64_t batch = std::min(count, strip_bytes / matrix);
    const Buffer buffer(batch * matrix);
    for (uint64_t done = 0; done < count; done += batch) {
      const uint64_t now = std::min(batch, count - done);
      input().read((first + done) * matrix, buffer.span().first(now * matrix));
      for (uint64_t i = 0; i < now; ++i)
        swap(buffer.data() + i * matrix, rows_, columns_, out + (done + i) * matrix, rows_);
    }
  }

  /// A range of the one matrix that starts at `base`.
  void read_part(uint64_t base, uint64_t offset, std::span<std::byte> out) const {
    const uint64_t stride = columns_ * cell_;
    for_each_row_block(
        offset, out, rows_ * cell_, [&](auto column, auto columns, auto within, auto length, std::byte* to) {
          const uint64_t start = base + column * cell_;
          if (columns > 1) return read_panel(start, columns, to);
          for_each_row_block(within, {to, length}, cell_,
                             [&](auto row, auto rows, auto skip, auto size, std::byte* cells) {
                               gather(input(), {start + row * stride + skip, stride, size, rows}, cells, size);
                             });
        });
  }

  void read_panel(uint64_t start, uint64_t columns, std::byte* out) const {
    const uint64_t stride = columns_ * cell_;
    const uint64_t length = columns * cell_;
    const uint64_t strip = std::min(rows_, std::max<uint64_t>(32, strip_bytes / length / 32 * 32));
    const Buffer buffer(strip * length);
    for (uint64_t row = 0; row < rows_; row += strip) {
      const uint64_t rows = std::min(strip, rows_ - row);
      gather(input(), {start + row * stride, stride, length, rows}, buffer.data(), length);
      swap(buffer.data(), rows, columns, out + row * cell_, rows_);
    }
  }

  uint64_t rows_;
  uint64_t columns_;
  uint64_t cell_;  // bytes
};

}  // namespace

bool can_rearrange(const Tensor& tensor) {
  return bits_of(tensor.type()) >= 8 && tensor.count() > 0 && tensor.source().depth() < deepest_op;
}

Tensor transposed(const Tensor& tensor, const Ints& permutation) {
  Ints order(tensor.rank());
  std::ranges::iota(order, 0);
  ensure(std::ranges::is_permutation(order, permutation), "not a permutation of the axes");
  Tensor result = tensor;
  for (int64_t at = 0; at < tensor.rank(); ++at) {
    // Bring the next wanted axes, as many as are already adjacent, in front of those before them.
    const int64_t from = std::ranges::find(order, permutation[at]) - order.begin();
    if (from == at) continue;
    int64_t until = from + 1;
    while (until < tensor.rank() && order[until] == permutation[at + until - from]) ++until;
    Ints dims = result.dims();
    const int64_t rows = element_count(std::span(dims).subspan(at, from - at)).value();
    const int64_t columns = element_count(std::span(dims).subspan(from, until - from)).value();
    const uint64_t cell = stride_of(result, until - 1);
    std::rotate(dims.begin() + at, dims.begin() + from, dims.begin() + until);
    std::rotate(order.begin() + at, order.begin() + from, order.begin() + until);
    const auto* earlier = dynamic_cast<const SwapSource*>(&result.source());
    const auto undone = earlier ? earlier->undone_by(rows, columns, cell) : std::nullopt;
    result = rows == 1 || columns == 1 || undone
                 ? undone.value_or(result).reshaped(dims)
                 : Tensor(tensor.type(), dims, std::make_shared<SwapSource>(result, rows, columns, cell));
  }
  return result;
}

Tensor sliced(const Tensor& tensor, int64_t axis, int64_t start, int64_t length) {
  Ints dims = tensor.dims();
  ensure(start >= 0 && length >= 0 && start + length <= dims[axis], "a slice lies outside its tensor");
  if (length == dims[axis]) return tensor;
  const uint64_t stride = stride_of(tensor, axis);
  const Runs runs{start * stride, dims[axis] * stride, length * stride, 0};
  dims[axis] = length;
  if (const FileRange* range = tensor.source().file_range(); range != nullptr && runs.stride == tensor.byte_size()) {
    return Tensor::from_file(tensor.type(), dims, {range->file, range->offset + runs.offset});
  }
  if (const auto* swap = dynamic_cast<const SwapSource*>(&tensor.source()); swap && runs.stride == tensor.byte_size()) {
    if (auto own = swap->matrices(runs.offset, runs.length)) return {tensor.type(), dims, std::move(own)};
  }
  return {tensor.type(), dims, std::make_shared<SliceSource>(tensor, runs)};
}

Tensor concatenated(const std::vector<Tensor>& parts, int64_t axis) {
  Ints dims = parts.at(0).dims();
  int64_t total = 0;
  for (const Tensor& part : parts) {
    dims[axis] = part.dims().at(axis);
    ensure(part.dims() == dims && part.type() == parts[0].type(), "the parts of a concatenation do not fit");
    total += dims[axis];
  }
  dims[axis] = total;
  return {parts[0].type(), dims, std::make_shared<ConcatSource>(parts, axis)};
}

}  // namespace onnxsmith
