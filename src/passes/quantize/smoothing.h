#pragma once

#include "passes/quantize/channel_group.h"
#include "passes/quantize/int8_layers.h"

namespace onnxsmith {

inline constexpr const char* smoothing_rule = "smooth-channels";

/// For each member that was asked for, the largest magnitude in each channel. Empty for one that never ran.
using ChannelPeaks = std::vector<std::vector<float>>;
using MeasurePeaks = std::function<ChannelPeaks(const std::vector<ChannelGroup::Member>&)>;

/// All channels of an activation share a scale, so a few large ones leave the others few levels. This divides those
/// channels and multiplies the weights that read them, which changes no result (Xiao et al., SmoothQuant).
void smooth_channels(Rewriter& rewriter, const std::vector<Int8Layer>& layers, const QuantizeOptions& options,
                     const MeasurePeaks& measure);

}  // namespace onnxsmith
