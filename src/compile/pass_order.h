#pragma once

#include "plan/plan.h"

namespace onnxsmith {

/// All passes, in the order in which they run.
std::span<const Pass* const> all_passes();

/// The names of our own rules that `--disable` takes.
Words rule_names();

}  // namespace onnxsmith
