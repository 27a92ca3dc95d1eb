#include "passes/quantize/int8_rounding.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/parallel.h"
#include "tensor/lazy_ops.h"
#include "tensor/weight_matrix.h"

namespace onnxsmith {
namespace {

Ints kernel_of(const Node* convolution) {
  if (convolution == nullptr) return {};
  const Ints dims = weights_behind(convolution->input(1)).value().stored.dims();
  return {dims.begin() + 2, dims.end()};
}

}  // namespace

Int8Rounding::Int8Rounding(const Int8Layer& layer)
    : convolution_(layer.is_convolution() ? layer.readers[0].node : nullptr),
      kernel_(kernel_of(convolution_)),
      taps_(element_count(kernel_).value()),
      groups_(convolution_ ? convolution_->int_or("group", 1) : 1),
      width_(layer.weights.dims()[0] / taps_) {
  constexpr int64_t most_rows = 768;
  const int64_t most_channels = std::max<int64_t>(most_rows / taps_, 1);
  const int64_t count = (width_ + most_channels - 1) / most_channels;
  for (int64_t group = 0; group < groups_; ++group) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t first = i * width_ / count;
      const int64_t channels = (i + 1) * width_ / count - first;
      bands_.push_back({first, channels, group, InputMoments(channels * taps_)});
    }
  }
}

uint64_t Int8Rounding::bytes() const {
  const int64_t rows = bands_.back().channels * taps_;
  return bands_.size() * rows * rows * sizeof(float);
}

Ints Int8Rounding::sample_taps(const Ints& dims, int64_t most_rows) {
  const size_t axes = kernel_.size();
  const auto list = [&](const char* name, int64_t usual) {
    Ints values = convolution_ ? convolution_->ints_or(name) : Ints{};
    values.resize(axes, usual);
    return values;
  };
  const Ints strides = list("strides", 1);
  const Ints dilations = list("dilations", 1);
  Ints pads = list("pads", 0);
  // Exact borders do not matter to a statistic, so both ends are taken to be padded alike.
  Ints positions(axes);
  for (size_t a = 0; a < axes; ++a) {
    const int64_t reach = dilations[a] * (kernel_[a] - 1);
    if (convolution_->string_or("auto_pad", "").starts_with("SAME")) pads[a] = reach / 2;
    positions[a] = std::max<int64_t>(dims[a + 2] + 2 * pads[a] - reach - 1, 0) / strides[a] + 1;
  }
  const int64_t in_sample = element_count(positions).value();
  const int64_t sample_size = element_count(std::span(dims).subspan(convolution_ ? 1 : dims.size() - 1)).value();
  const int64_t all = element_count(dims).value() / sample_size * in_sample;
  Ints places;
  for (int64_t i = 0; i < std::min(all, most_rows); ++i) {
    // Steps of the golden ratio cover the rows evenly, and follow no pattern of the input.
    const double where = std::fmod(static_cast<double>(sampled_++) * std::numbers::phi, 1.0);
    const int64_t row = all <= most_rows ? i : static_cast<int64_t>(where * static_cast<double>(all));
    for (int64_t tap = 0; tap < taps_; ++tap) {
      int64_t place = row / in_sample * sample_size;
      int64_t position = row % in_sample;
      int64_t step = 1;
      for (int64_t a = std::ssize(kernel_) - 1, rest = tap; a >= 0 && place >= 0; --a) {
        const int64_t at = position % positions[a] * strides[a] - pads[a] + rest % kernel_[a] * dilations[a];
        place = at < 0 || at >= dims[a + 2] ? -1 : place + at * step;
        position /= positions[a];
        rest /= kernel_[a];
        step *= dims[a + 2];
      }
      places.push_back(place);
    }
  }
  return places;
}

void Int8Rounding::add(std::span<const float> input, const Ints& dims, int64_t most_rows) {
  const bool fits = convolution_ ? dims.size() == kernel_.size() + 2 && dims[1] == groups_ * width_
                                 : !dims.empty() && dims.back() == width_;
  if (!fits || input.empty()) return;
  const Ints places = sample_taps(dims, most_rows);
  const int64_t plane = convolution_ ? element_count(std::span(dims).subspan(2)).value() : 1;
  parallel_for(bands_.size(), [&](size_t i) {
    Band& band = bands_[i];
    const float* first = &input[(band.group * width_ + band.first_channel) * plane];
    std::vector<float> rows(places.size() * band.channels);
    for (size_t at = 0; at < places.size(); ++at) {
      for (int64_t c = 0; c < band.channels && places[at] >= 0; ++c)
        rows[at * band.channels + c] = first[places[at] + c * plane];
    }
    band.moments.add(rows);
  });
}

void Int8Rounding::finish() {
  parallel_for(bands_.size(), [&](size_t i) { bands_[i].compensator.emplace(std::move(bands_[i].moments)); });
}

void Int8Rounding::round_panel(const Band& band, const float* weights, size_t stride, int64_t count, int8_t* levels,
                               int64_t columns) const {
  const auto row_of = [&](int64_t own) {
    return own / band.channels * width_ + band.first_channel + own % band.channels;
  };
  const auto round_row = [&](int64_t own, const float* targets, float* rounded) {
    const int64_t row = row_of(own);
    const int64_t partner = row % 2 == 0 ? row + 1 : row - 1;
    for (int64_t c = 0; c < count; ++c) {
      // A partner that is not rounded yet counts as zero, and gives way when its turn comes.
      const int other = partner < width_ * taps_ ? levels[partner * columns + c] : 0;
      const auto low = static_cast<float>(std::max(-highest_int8_level, -largest_pair_sum - other));
      const auto high = static_cast<float>(std::min(highest_int8_level, largest_pair_sum - other));
      levels[row * columns + c] = static_cast<int8_t>(std::lrint(std::clamp(targets[c], low, high)));
      rounded[c] = levels[row * columns + c];
    }
  };
  std::vector<float> own(band.channels * taps_ * stride);
  for (int64_t k = 0; k < band.channels * taps_; ++k)
    std::copy_n(weights + row_of(k) * stride, stride, &own[k * stride]);
  if (band.compensator->is_usable()) return band.compensator->sweep(own, stride, count, round_row);
  for (int64_t k = 0; k < band.channels * taps_; ++k) round_row(k, &own[k * stride], &own[k * stride]);
}

Bytes Int8Rounding::levels(const Int8Layer& layer, const Tensor& scales) const {
  constexpr int64_t widest_panel = 192;
  const int64_t columns = layer.weights.dims()[1];
  const int64_t in_group = columns / groups_;
  const int64_t panels = (in_group + widest_panel - 1) / widest_panel;
  const Tensor unrounded = unrounded_levels(layer.weights, scales.loaded());
  const WeightMatrix matrix(convolution_ ? transposed(flipped(unrounded).loaded(), {1, 0}) : unrounded, layer.name);
  Bytes all(layer.weights.count());
  parallel_for(groups_ * panels, [&](size_t task) {
    const int64_t group = static_cast<int64_t>(task) / panels;
    const int64_t within = static_cast<int64_t>(task) % panels * widest_panel;
    const int64_t first = group * in_group + within;
    const int64_t count = std::min(widest_panel, in_group - within);
    const std::vector<float> weights = matrix.read_columns(first, count, count);
    const size_t bands = bands_.size() / groups_;
    for (const Band& band : std::span(bands_).subspan(group * bands, bands))
      round_panel(band, weights.data(), count, count, reinterpret_cast<int8_t*>(&all[first]), columns);
  });
  return all;
}

}  // namespace onnxsmith
