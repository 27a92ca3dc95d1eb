#include "tensor/int8_ops.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"
#include "tensor/weight_matrix.h"

namespace onnxsmith {
namespace {

/// Floats that stay in the cache between two steps.
constexpr int64_t piece_floats = int64_t{1} << 16U;

/// A Float matrix [K, N] in the direction in which it is stored.
struct StoredFloats {
  Tensor tensor;
  bool is_by_column;

  explicit StoredFloats(const Tensor& matrix) : tensor(converted(matrix, ElementType::Float)) {
    const auto by_column = tensor.source().transposed_form(tensor.dims());
    is_by_column = by_column.has_value();
    tensor = by_column.value_or(tensor);
  }
  int64_t columns() const { return tensor.dims()[is_by_column ? 0 : 1]; }
  /// A lazy op that transposes inside is slow in small pieces.
  int64_t floats_per_read() const {
    const auto chunk = static_cast<int64_t>(tensor.source().chunk_bytes() / sizeof(float));
    return chunk > 4 * piece_floats ? chunk : piece_floats;
  }
};

/// Finds the scales of a matrix when they are first needed. All threads that need them share the work.
class ColumnScales final : public TensorSource {
 public:
  ColumnScales(const Tensor& matrix, std::string name, Pairs pairs)
      : stored_(matrix),
        name_(std::move(name)),
        // Rounding adds at most 1 to a sum.
        pair_weight_(pairs == Pairs::Limited ? highest_int8_level / (largest_pair_sum - 0.01F) : 0),
        strip_lines_(2 * std::max<int64_t>(stored_.floats_per_read() / stored_.tensor.dims()[1] / 2, 1)),
        strips_((stored_.tensor.dims()[0] + strip_lines_ - 1) / strip_lines_) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    // A column of zeros needs a positive scale too, whose products with others are still normal numbers.
    constexpr float least_scale = 1e-20F;
    find_peaks();
    auto* scales = reinterpret_cast<float*>(out.data());
    for (size_t i = 0; i < out.size() / sizeof(float); ++i)
      scales[i] = std::max(peaks_[offset / sizeof(float) + i] / highest_int8_level, least_scale);
  }
  int depth() const override { return stored_.tensor.source().depth() + 1; }

 private:
  void find_peaks() const {
    std::vector<float> own;
    int64_t done = 0;
    std::exception_ptr fault;
    for (int64_t strip = next_strip_++; strip < strips_; strip = next_strip_++, ++done) {
      own.resize(stored_.columns());
      try {
        if (!fault) measure(strip, own);
      } catch (...) {
        fault = std::current_exception();
      }
    }
    std::unique_lock lock(mutex_);
    peaks_.resize(stored_.columns());
    for (size_t i = 0; i < own.size(); ++i) peaks_[i] = std::max(peaks_[i], own[i]);
    if (fault) fault_ = fault;
    strips_done_ += done;
    finished_.notify_all();
    finished_.wait(lock, [&] { return strips_done_ == strips_; });
    if (fault_) std::rethrow_exception(fault_);
  }

  void measure(int64_t strip, std::vector<float>& peaks) const {
    const int64_t width = stored_.tensor.dims()[1];
    const int64_t first = strip * strip_lines_;
    const int64_t lines = std::min(strip_lines_, stored_.tensor.dims()[0] - first);
    const Buffer buffer(lines * width * sizeof(float));
    stored_.tensor.read(first * width * sizeof(float), buffer.span());
    const auto* values = reinterpret_cast<const float*>(buffer.data());
    uint64_t not_finite = 0;
    if (kernels::peak(values, lines * width, not_finite) > std::numeric_limits<float>::max() / 2 && pair_weight_ > 0)
      ++not_finite;
    if (not_finite > 0) WeightMatrix(stored_.tensor, name_).refuse_not_finite();
    for (int64_t line = 0; line < lines; line += stored_.is_by_column ? 1 : 2) {
      const float* here = values + line * width;
      if (stored_.is_by_column) {
        peaks[first + line] = kernels::pair_peak(here, width, pair_weight_);
      } else {
        const bool has_partner = line + 1 < lines;
        kernels::raise_pair_peaks(here, has_partner ? here + width : here, width, has_partner ? pair_weight_ : 0,
                                  peaks.data());
      }
    }
  }

  StoredFloats stored_;
  std::string name_;
  float pair_weight_;
  int64_t strip_lines_;
  int64_t strips_;
  mutable std::atomic<int64_t> next_strip_ = 0;
  mutable std::mutex mutex_;
  mutable std::condition_variable finished_;
  mutable int64_t strips_done_ = 0;
  mutable std::vector<float> peaks_;
  mutable std::exception_ptr fault_;
};

/// Weights over their columns' scales, in the direction in which they are stored: as Float, or rounded to int8.
class LevelSource final : public LazySource {
 public:
  LevelSource(const StoredFloats& stored, Tensor scales, ElementType type)
      : LazySource(stored.tensor), stored_(stored), scales_(std::move(scales)), rounds_(type == ElementType::Int8) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (!rounds_)
      return divide(offset / sizeof(float), {reinterpret_cast<float*>(out.data()), out.size() / sizeof(float)});
    const size_t step = std::min<size_t>(stored_.floats_per_read(), out.size());
    const Buffer buffer(step * sizeof(float));
    for (size_t done = 0; done < out.size(); done += step) {
      const std::span values(reinterpret_cast<float*>(buffer.data()), std::min(step, out.size() - done));
      divide(offset + done, values);
      kernels::round_to_int8(values.data(), reinterpret_cast<int8_t*>(&out[done]), values.size());
    }
  }
  uint64_t chunk_bytes() const override {
    return std::max<uint64_t>(stored_.floats_per_read(), TensorSource::chunk_bytes());  // NOLINT(*-parent-virtual-call)
  }

 private:
  const std::vector<float>& inverses() const {
    if (has_inverses_) return inverses_;
    // Not under the lock, since other threads can help to find the scales.
    std::vector<float> found(scales_.count());
    scales_.read(0, std::as_writable_bytes(std::span(found)));
    for (float& each : found) each = 1 / each;
    const std::scoped_lock lock(mutex_);
    if (!has_inverses_) inverses_ = std::move(found);
    has_inverses_ = true;
    return inverses_;
  }

  void divide(uint64_t first, std::span<float> values) const {
    const std::vector<float>& factors = inverses();
    input().read(first * sizeof(float), std::as_writable_bytes(values));
    for_each_period(first, values.size(), input().dims()[1], [&](auto line, auto within, auto done, auto count) {
      stored_.is_by_column ? kernels::multiply(&values[done], count, factors[line])
                           : kernels::multiply(&values[done], count, &factors[within]);
    });
  }

  StoredFloats stored_;
  Tensor scales_;
  bool rounds_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> has_inverses_ = false;
  mutable std::vector<float> inverses_;
};

class UnsignedSource final : public LazySource {
 public:
  using LazySource::LazySource;

  void read(uint64_t offset, std::span<std::byte> out) const override {
    input().read(offset, out);
    for (std::byte& level : out) level ^= std::byte{0x80};
  }
};

Tensor levels_in(ElementType type, const Tensor& matrix, const Tensor& scales) {
  const StoredFloats stored(matrix);
  const Tensor levels(type, stored.tensor.dims(), std::make_shared<LevelSource>(stored, scales, type));
  return stored.is_by_column ? transposed(levels, {1, 0}) : levels;
}

}  // namespace

Int8Matrix in_int8(const Tensor& matrix, std::string name, Pairs pairs) {
  const Tensor scales(ElementType::Float, {matrix.dims()[1]},
                      std::make_shared<ColumnScales>(matrix, std::move(name), pairs));
  return {levels_in(ElementType::Int8, matrix, scales), scales};
}

Tensor unrounded_levels(const Tensor& matrix, const Tensor& scales) {
  return levels_in(ElementType::Float, matrix, scales);
}

Tensor unsigned_levels(const Tensor& levels) {
  return {ElementType::Uint8, levels.dims(), std::make_shared<UnsignedSource>(levels)};
}

bool can_saturate(const Tensor& levels) {
  constexpr int highest_input = 255;
  const int64_t columns = levels.dims()[1];
  const int64_t step = 2 * std::max<int64_t>(static_cast<int64_t>(levels.source().chunk_bytes()) / columns / 2, 1);
  for (int64_t first = 0; first < levels.dims()[0]; first += step) {
    std::vector<int8_t> rows(std::min(step, levels.dims()[0] - first) * columns);
    levels.read(first * columns, std::as_writable_bytes(std::span(rows)));
    for (int64_t pair = 0; pair + columns < std::ssize(rows); pair += 2 * columns) {
      for (int64_t i = pair; i < pair + columns; ++i) {
        if (!std::in_range<int16_t>(highest_input * (rows[i] + rows[i + columns]))) return true;
      }
    }
  }
  return false;
}

Tensor flipped(const Tensor& matrix) {
  const auto stored = matrix.source().transposed_form(matrix.dims());
  return stored ? *stored : transposed(matrix, {1, 0});
}

}  // namespace onnxsmith
