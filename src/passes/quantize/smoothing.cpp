#include "passes/quantize/smoothing.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "rewrite/match.h"

namespace onnxsmith {
namespace {

using Channels = std::vector<float>;

void normalize(Channels& channels) {
  const float peak = std::ranges::max(channels);
  for (float& each : channels) each = peak > 0 ? each / peak : 0;
}

void raise_to(Channels& channels, Channels other) {
  normalize(other);
  std::ranges::transform(channels, other, channels.begin(), [](float a, float b) { return std::max(a, b); });
}

/// For each input channel, the root of the sum of its squared weights, with each column scaled to a peak of 1.
Channels weights_by_channel(const Int8Layer& layer, int64_t channels) {
  const Tensor levels = unrounded_levels(layer.weights, in_int8(layer.weights, layer.name, Pairs::Free).scales);
  const Tensor by_column = flipped(levels);
  const int64_t rows = levels.dims()[0];
  const int64_t columns = levels.dims()[1];
  const int64_t groups = layer.readers[0].node->int_or("group", 1);
  const int64_t width = channels / groups;
  Channels sums(channels);
  const int64_t at_once =
      std::max<int64_t>(static_cast<int64_t>(by_column.source().chunk_bytes() / sizeof(float)) / rows, 1);
  for (int64_t first = 0; first < columns; first += at_once) {
    std::vector<float> values(std::min(at_once, columns - first) * rows);
    by_column.read(first * rows * sizeof(float), std::as_writable_bytes(std::span(values)));
    for (int64_t at = 0; at < std::ssize(values); at += width) {
      float* sum = &sums[(first + at / rows) * groups / columns * width];
      for (int64_t c = 0; c < width; ++c) sum[c] += values[at + c] * values[at + c];
    }
  }
  for (float& sum : sums) sum = std::sqrt(sum);
  return sums;
}

/// One choice of factors.
struct Site {
  ChannelGroup group;
  /// The group's readers that get integer kernels.
  std::vector<const Int8Layer*> layers;
  /// Where the values that will be rounded stand among all that are measured.
  std::vector<size_t> measured;
  bool needs_mul = false;
};

/// A channel that is quiet on the data may be loud on other inputs, so only those above the usual level move.
Channels factors_for(Channels activations, const Channels& weights) {
  constexpr double usual_share = 0.75;
  constexpr double strength = 0.75;
  constexpr float least = 0.01F;
  Channels sorted = activations;
  std::ranges::sort(sorted);
  const float usual =
      std::max(sorted[static_cast<size_t>(usual_share * static_cast<double>(sorted.size() - 1))], least * least);
  for (size_t c = 0; c < activations.size(); ++c)
    activations[c] = static_cast<float>(std::pow(std::max(activations[c], usual) / usual, strength) /
                                        std::pow(std::max(weights[c], least), 1 - strength));
  return activations;
}

/// By how much the factors lessen the squared error that rounding the activations causes.
double gain_of(const Channels& factors, const Channels& activations, const Channels& weights) {
  double peak = 0;
  double before = 0;
  double after = 0;
  for (size_t c = 0; c < factors.size(); ++c) {
    peak = std::max<double>(peak, activations[c] / factors[c]);
    before += std::pow(weights[c], 2);
    after += std::pow(weights[c] * factors[c], 2);
  }
  return before / (after * peak * peak);
}

class Smoother {
 public:
  Smoother(Rewriter& rewriter, const std::vector<Int8Layer>& layers, bool has_free_mul)
      : rewriter_(rewriter), has_free_mul_(has_free_mul) {
    for (const Int8Layer& layer : layers) {
      if (layer.form != Int8Layer::Form::WeightsOnly && has_own_weights(*layer.readers[0].node) &&
          layer.readers.size() == 1)
        layer_of_[layer.readers[0].node] = &layer;
    }
    for_each_node(*rewriter.model().graph, [&](Node& node) {
      if (layer_of_.contains(&node) && !planned_.contains(&node) && !node.input(0)->constant()) plan(node);
    });
  }

  void run(const MeasurePeaks& measure) {
    const ChannelPeaks peaks = measured_.empty() ? ChannelPeaks{} : measure(measured_);
    for (const Site& site : sites_) apply(site, peaks);
  }

 private:
  void plan(Node& layer) {
    const bool is_known_open = open_.contains(layer.input(0));
    Site site{is_known_open ? ChannelGroup{.is_closed = false} : ChannelGroup::read_by(layer)};
    if (!site.group.is_closed) {
      for (const auto& member : site.group.members) open_.insert(member.value);
      if (layer.is("Conv") || layer.input(0)->rank() < 2) return;
      site = with_mul(layer);
    }
    for (const Node* reader : site.group.readers) {
      planned_.insert(reader);
      if (layer_of_.contains(reader)) site.layers.push_back(layer_of_.at(reader));
    }
    for (const ChannelGroup::Member& member : site.group.members) {
      const auto is_layer = [&](Use use) { return layer_of_.contains(use.node); };
      // Between integer convolutions every value is rounded, but for those that a Relu is fused with.
      if (layer.is("Conv") ? sole_reader(member.value, "Relu") != nullptr
                           : std::ranges::none_of(member.value->uses(), is_layer))
        continue;
      site.measured.push_back(measured_.size());
      measured_.push_back(member);
    }
    sites_.push_back(std::move(site));
  }

  Site with_mul(Node& product) const {
    Value* x = product.input(0);
    Site site{{layer_of_.at(&product)->weights.dims()[0], {{x, x->rank() - 1}}}};
    site.needs_mul = true;
    site.group.readers = {&product};
    for (const auto [node, index] : x->uses()) {
      if (index == 0 && node != &product && &node->graph() == &product.graph() && layer_of_.contains(node) &&
          !node->is("Conv"))
        site.group.readers.push_back(node);
    }
    return site;
  }

  void apply(const Site& site, const ChannelPeaks& peaks) {
    // A Mul is one more pass over the activations in every run.
    const double least_gain = site.needs_mul && !has_free_mul_ ? 4 : 1.2;
    const int64_t channels = site.group.channels;
    Channels activations(channels);
    Channels weights(channels);
    for (const size_t i : site.measured) {
      if (std::ssize(peaks[i]) != channels || !std::isfinite(std::ranges::max(peaks[i]))) return;
      raise_to(activations, peaks[i]);
    }
    for (const Int8Layer* layer : site.layers) raise_to(weights, weights_by_channel(*layer, channels));
    const Channels factors = factors_for(activations, weights);
    if (!(gain_of(factors, activations, weights) >= least_gain)) return;
    rewriter_.edit(smoothing_rule, Exactness::Rounding, *site.group.readers[0], [&] {
      site.needs_mul ? divide_input(rewriter_, site.group.readers, factors)
                     : divide_channels(rewriter_, site.group, factors);
      return true;
    });
  }

  Rewriter& rewriter_;
  bool has_free_mul_;
  std::unordered_map<const Node*, const Int8Layer*> layer_of_;
  std::unordered_set<const Node*> planned_;
  std::unordered_set<const Value*> open_;
  std::vector<Site> sites_;
  std::vector<ChannelGroup::Member> measured_;
};

}  // namespace

void smooth_channels(Rewriter& rewriter, const std::vector<Int8Layer>& layers, const QuantizeOptions& options,
                     const MeasurePeaks& measure) {
  if (rewriter.is_enabled(smoothing_rule)) Smoother(rewriter, layers, options.has_post_ops).run(measure);
  for_each_graph(*rewriter.model().graph, [](Graph& graph) { graph.drop_unused_constants(); });
}

}  // namespace onnxsmith
