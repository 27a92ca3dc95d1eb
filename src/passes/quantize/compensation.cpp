#include "passes/quantize/compensation.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/quantize_kernels.h"

namespace onnxsmith {
namespace {

constexpr int64_t panel_columns = 192;

}  // namespace

void InputMoments::add(const Tensor& inputs) {
  if (inputs.rank() == 0 || inputs.dims().back() != size_) return;
  const Bytes bytes = converted(inputs, ElementType::Float).bytes();
  add({reinterpret_cast<const float*>(bytes.data()), static_cast<size_t>(inputs.count())});
}

void InputMoments::add(std::span<const float> values) {
  constexpr int64_t band = 96;
  uint64_t not_finite = 0;
  kernels::peak(values.data(), values.size(), not_finite);
  if (not_finite > 0) return;
  const float* x = values.data();
  const int64_t rows = std::ssize(values) / size_;
  sums_.resize(size_ * size_);
  parallel_for((size_ + band - 1) / band, [&](size_t i) {
    const int64_t first = static_cast<int64_t>(i) * band;
    kernels::add_product(x + first, size_, x + first, size_, &sums_[first * size_ + first], size_,
                         std::min(band, size_ - first), size_ - first, rows);
  });
  rows_seen_ += rows;
}

// With H = (I + U) D (I + U)^T and U strictly upper, the error of a column e is the sum of D[k] (e[k] + Σ U[j][k]
// e[j])² over k, with j before k. So row k is rounded towards what cancels that sum. A Cholesky factor of H in the
// reverse order gives U and D.
Compensator::Compensator(InputMoments moments, bool is_table)
    : size_(moments.size_), feedback_(std::move(moments.sums_)) {
  if (feedback_.empty()) return;
  for (int64_t k = 0; k < size_; ++k) energy_.push_back(feedback_[k * size_ + k]);
  Ints order(size_);
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int64_t k) { return energy_[k]; });
  if (!std::isfinite(energy_[order[0]]) || energy_[order[0]] <= 0) return;
  // Damping keeps few samples from being fitted too well. A few inputs are far larger than all others, so it goes by
  // the median.
  const double unit = std::max(energy_[order[size_ / 2]], 1e-6F * energy_[order[0]]);
  const double damping =
      (is_table ? 0.5 : 0.02) + 0.5 * static_cast<double>(size_) / static_cast<double>(moments.rows_seen_);
  constexpr double own_damping = 1e-3;
  Eigen::MatrixXf reversed(size_, size_);
  for (int64_t b = 0; b < size_; ++b) {
    for (int64_t a = b; a < size_; ++a) {
      const auto [i, j] = std::minmax(order[size_ - 1 - a], order[size_ - 1 - b]);
      const double moment = feedback_[i * size_ + j] / unit;
      reversed(a, b) = static_cast<float>(a == b ? moment * (1 + own_damping) + damping : moment);
    }
  }
  for (float& energy : energy_) energy = static_cast<float>(energy / unit + damping);
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>> factorisation(reversed);
  if (factorisation.info() != Eigen::Success) return;
  residual_energy_.resize(size_);
  for (int64_t k = 0; k < size_; ++k) {
    const int64_t b = size_ - 1 - k;
    residual_energy_[order[k]] = reversed(b, b) * reversed(b, b);
    for (int64_t j = 0; j < k; ++j) feedback_[j * size_ + k] = reversed(size_ - 1 - j, b) / reversed(b, b);
  }
  order_ = std::move(order);
}

void Compensator::sweep(const std::vector<float>& weights, size_t stride, int64_t count,
                        const RoundRow& round_row) const {
  constexpr int64_t batch = 48;
  std::vector<float> errors(size_ * stride);
  std::vector<float> targets(batch * stride);
  for (int64_t start = 0; start < size_; start += batch) {
    const int64_t rows = std::min(batch, size_ - start);
    for (int64_t i = 0; i < rows; ++i) std::copy_n(&weights[order_[start + i] * stride], stride, &targets[i * stride]);
    kernels::add_product(&feedback_[start], size_, errors.data(), stride, targets.data(), stride, rows, count, start);
    for (int64_t k = start; k < start + rows; ++k) {
      float* target = &targets[(k - start) * stride];
      for (int64_t j = start; j < k; ++j)
        kernels::add_scaled(target, &errors[j * stride], feedback_[j * size_ + k], stride);
      float* error = &errors[k * stride];
      round_row(order_[k], target, error);
      for (int64_t c = 0; c < count; ++c) error[c] = weights[order_[k] * stride + c] - error[c];
    }
  }
}

Compensator::Errors Compensator::quantize_panel(const WeightMatrix& matrix, const BlockFormat& format, int64_t first,
                                                int64_t count, const Sink& sink) const {
  constexpr size_t stride = panel_columns;
  const int64_t blocks = format.blocks(size_);
  const std::vector<float> weights = matrix.read_columns(first, count, stride);
  std::vector<float> scales(blocks * stride);
  std::vector<float> zeros(blocks * stride);
  const auto stretches = kernels::candidate_stretches(format);

  for (int64_t b = 0; b < blocks; ++b) {
    const int64_t row = b * format.block;
    const kernels::BlockStrip strip{&weights[row * stride], stride,
                                    static_cast<size_t>(std::min(format.block, size_ - row)),
                                    static_cast<size_t>(count), &residual_energy_[row]};
    if (!kernels::quantize_strip(strip, format, stretches, &scales[b * stride], &zeros[b * stride], nullptr, 0))
      matrix.refuse_not_finite();
  }

  Errors total;
  const int64_t column_bytes = blocks * format.block_bytes();
  Bytes packed(count * column_bytes);
  sweep(weights, stride, count, [&](int64_t row, const float* target, float* rounded) {
    const int64_t grid = row / format.block * static_cast<int64_t>(stride);
    for (int64_t c = 0; c < count; ++c) {
      const float scale = scales[grid + c];
      const float weight = weights[row * stride + c];
      const float place = (scale == 0 ? 0 : target[c] / scale) + zeros[grid + c];
      const auto level = static_cast<int>(std::lrint(std::clamp(place, 0.0F, static_cast<float>(format.top()))));
      const float value = (static_cast<float>(level) - zeros[grid + c]) * scale;
      packed[c * column_bytes + row * format.bits / 8] |= static_cast<std::byte>(level << (row * format.bits % 8));
      rounded[c] = value;
      total.left += residual_energy_[row] * (target[c] - value) * (target[c] - value);
      total.whole += energy_[row] * weight * weight;
    }
  });

  std::vector<float> scales_by_column;
  Bytes zero_points(format.symmetric ? 0 : count * format.zero_point_bytes(size_));
  for (int64_t c = 0; c < count; ++c) {
    for (int64_t b = 0; b < blocks; ++b) scales_by_column.push_back(scales[b * stride + c]);
    if (!format.symmetric)
      pack_zero_points(&zeros[c], stride, blocks, format, &zero_points[c * format.zero_point_bytes(size_)]);
  }
  sink(first, packed, scales_by_column, zero_points);
  return total;
}

double Compensator::quantize(const WeightMatrix& matrix, const BlockFormat& format, const Sink& sink) const {
  std::vector<Errors> panels((matrix.columns() + panel_columns - 1) / panel_columns);
  parallel_for(panels.size(), [&](size_t i) {
    const int64_t first = static_cast<int64_t>(i) * panel_columns;
    panels[i] = quantize_panel(matrix, format, first, std::min(panel_columns, matrix.columns() - first), sink);
  });
  Errors total;
  for (const Errors& each : panels) total = {total.left + each.left, total.whole + each.whole};
  return total.whole > 0 ? total.left / total.whole : 0;
}

}  // namespace onnxsmith
