#pragma once

#include "rewrite/driver.h"

namespace onnxsmith {

/// For experts that stay spelled out on a target that `binds_few_buffers`: nests the Splits that hand them their rows,
/// and the Concats of their results.
Rules group_experts();

}  // namespace onnxsmith
