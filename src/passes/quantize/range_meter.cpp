#include "passes/quantize/range_meter.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace onnxsmith {
namespace {

/// A bin has a sign, an exponent and four bits of the mantissa.
constexpr unsigned dropped_bits = 19;
constexpr uint32_t bins_for_sign = 1U << (31 - dropped_bits);
constexpr uint32_t first_not_finite = 0x7f800000U >> dropped_bits;
constexpr double steps = 255;

double lower_edge(uint32_t bin) { return std::bit_cast<float>(bin << dropped_bits); }

/// A place to end the range on one side of zero, and the squared error of clipping there.
struct End {
  double at;
  double error;
};

/// From the largest magnitude inwards.
std::vector<End> ends_of(std::span<const uint64_t> counts, double peak, bool may_clip) {
  const uint32_t most = may_clip ? 64 : 0;
  std::vector<End> ends{{peak, 0}};
  const uint32_t top = std::bit_cast<uint32_t>(static_cast<float>(peak)) >> dropped_bits;
  for (uint32_t bin = top; bin > 0 && top - bin < most; --bin) {
    End& end = ends.emplace_back(lower_edge(bin), 0);
    for (uint32_t beyond = bin; beyond <= top; ++beyond) {
      const double middle = (lower_edge(beyond) + std::min(lower_edge(beyond + 1), peak)) / 2;
      end.error += static_cast<double>(counts[beyond]) * (middle - end.at) * (middle - end.at);
    }
  }
  return ends;
}

}  // namespace

void RangeMeter::add(std::span<const float> values) {
  counts_.resize(size_t{2} * bins_for_sign);
  float lowest = lowest_;
  float highest = highest_;
  for (const float value : values) {
    ++counts_[std::bit_cast<uint32_t>(value) >> dropped_bits];
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  std::tie(lowest_, highest_) = std::pair(lowest, highest);
}

void RangeMeter::add_rows(std::span<const float> values, size_t width) {
  for (size_t first = 0; first < values.size(); first += width) {
    double square = 0;
    float peak = 0;
    for (const float value : values.subspan(first, width)) {
      square += static_cast<double>(value) * value;
      peak = std::max(peak, std::abs(value));
    }
    if (!(square > 0)) continue;
    ++rows_;
    inverse_squares_ += static_cast<double>(width) / square;
    peak_ratios_ += static_cast<double>(width) * peak * peak / square;
  }
}

std::optional<ActivationRange> RangeMeter::range() const {
  // Other inputs reach further than the data. Among the rows of a product, the few large values are those that matter.
  constexpr double clipping_weight = 4;
  const bool may_clip = rows_ == 0;
  const double margin = may_clip ? 1.2 : 1.3;
  if (!(highest_ > lowest_)) return std::nullopt;
  const auto positive = std::span(counts_).first(bins_for_sign);
  const auto negative = std::span(counts_).last(bins_for_sign);
  double rounded = 0;
  double squares = 0;
  for (uint32_t bin = 1; bin < bins_for_sign; ++bin) {
    if (bin >= first_not_finite && positive[bin] + negative[bin] > 0) return std::nullopt;
    const auto count = static_cast<double>(positive[bin] + negative[bin]);
    rounded += count;
    if (count > 0) squares += count * lower_edge(bin) * lower_edge(bin + 1);
  }
  const auto noise = [](double span) { return span * span / (12 * steps * steps); };
  const std::vector<End> lows = ends_of(negative, std::abs(lowest_), may_clip);
  ActivationRange best{.lowest = lowest_, .highest = highest_};
  best.rms = std::sqrt(squares / (rounded + static_cast<double>(positive[0] + negative[0])));
  double least = INFINITY;
  for (const End& high : ends_of(positive, highest_, may_clip)) {
    for (const End& low : lows) {
      const double error = clipping_weight * (high.error + low.error) + rounded * noise(high.at + low.at);
      if (error < least) std::tie(least, best.low, best.high) = std::tuple(error, -low.at * margin, high.at * margin);
    }
  }
  if (rows_ > 0) {
    best.static_noise = noise(static_cast<double>(best.high) - best.low) * inverse_squares_ / rows_;
    best.dynamic_noise = noise(2) * peak_ratios_ / rows_;
  }
  return best;
}

}  // namespace onnxsmith
