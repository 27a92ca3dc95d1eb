#pragma once

#include "execute/calibration_run.h"
#include "passes/quantize/int8_writer.h"
#include "passes/quantize/smoothing.h"

namespace onnxsmith {

ChannelPeaks measure_channels(const CalibrationRun& run, const std::vector<ChannelGroup::Member>& members);

/// Finds the ranges of `values`. If it `rounds`, it also rounds each layer as soon as its inputs are known; those
/// results wait in a temporary file.
Int8Calibration calibrate_int8(const CalibrationRun& run, const std::vector<Int8Layer>& layers,
                               const std::vector<const Value*>& values, bool rounds);

}  // namespace onnxsmith
