#pragma once

#include "assess/assess.h"
#include "compile/compilation.h"
#include "io/model_writer.h"

namespace onnxsmith {

/// As on the goal's target where that is here, and else as the check emulates it.
Venue venue_for(const Goal& goal, Runtime& runtime, bool has_16_bit_floats);

/// A result's size, and if it `has_passed` its check, its speed and quality.
Assessment assess_result(Compilation& work, const StagedModel& staged, bool has_passed);

}  // namespace onnxsmith
