#include "passes/quantize/norm_bounds.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "passes/quantize/channel_group.h"
#include "passes/quantize/smoothing.h"
#include "passes/quantize/workload.h"

namespace onnxsmith {
namespace {

/// Of K numbers whose squares average at most 1, none is above the root of K.
std::optional<std::vector<float>> bounds_of(const Value* x, int64_t width) {
  const Node* norm = x->producer();
  if (!norm || norm->output() != x) return std::nullopt;
  const bool adds_first = norm->is("com.microsoft::SkipLayerNormalization");
  if (!adds_first &&
      (!norm->is("LayerNormalization") || normalize_axis(norm->int_or("axis", -1), x->rank()) != x->rank() - 1))
    return std::nullopt;
  const Value* gain = norm->input(adds_first ? 2 : 1);
  const Value* bias = norm->input(adds_first ? 3 : 2);
  const auto is_vector = [&](const Value* each) { return each->constant() && each->constant()->count() == width; };
  if (!is_vector(gain) || (bias && !is_vector(bias))) return std::nullopt;
  const std::vector<double> gains = gain->constant()->doubles();
  const std::vector<double> shifts = bias ? bias->constant()->doubles() : std::vector<double>(width);
  constexpr double least = 1e-12;
  std::vector<float> bounds(width);
  for (int64_t c = 0; c < width; ++c)
    bounds[c] = static_cast<float>(std::abs(gains[c]) * std::sqrt(width) + std::abs(shifts[c]) + least);
  return std::ranges::all_of(bounds, [](float each) { return std::isfinite(each); }) ? std::optional(bounds)
                                                                                     : std::nullopt;
}

}  // namespace

ActivationRanges bound_by_norms(Rewriter& rewriter, const std::vector<Int8Layer>& layers) {
  // The error grows with the width, and what a scale for each row costs shrinks with it. A Mul eats some of the gain.
  constexpr int64_t widest = 1024;
  constexpr int64_t widest_with_mul = 768;
  const Workload workload(rewriter.model());
  ActivationRanges ranges;
  bool is_first_block = true;
  for (const Int8Layer& layer : layers) {
    Node& node = *layer.readers[0].node;
    const int64_t width = layer.weights.dims()[0];
    if (layer.form != Int8Layer::Form::Dynamic || layer.readers.size() > 1 || !has_own_weights(node) ||
        width > widest || !sole_reader(node.output(), "com.microsoft::BiasGelu") ||
        !rewriter.is_enabled(smoothing_rule))
      continue;
    // Ahead of it, a few directions hold most of an embedding's size, and all later layers build on the small rest.
    if (std::exchange(is_first_block, false)) continue;
    // With far more positions than that, attention takes the time.
    const double rows = workload.rows_of(node);
    const bool gains = rows > Workload::few_rows && rows <= 2 * static_cast<double>(width);
    const auto bounds = gains ? bounds_of(node.input(0), width) : std::nullopt;
    if (!bounds) continue;
    const ChannelGroup group = ChannelGroup::read_by(node);
    const bool is_free = group.is_closed && group.readers.size() == 1;
    if (!is_free && width > widest_with_mul) continue;
    rewriter.edit(smoothing_rule, Exactness::Rounding, node, [&] {
      is_free ? divide_channels(rewriter, group, *bounds) : divide_input(rewriter, {&node}, *bounds);
      return true;
    });
    ranges[node.input(0)] = {-1, 1};
  }
  return ranges;
}

}  // namespace onnxsmith
