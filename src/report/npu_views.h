#pragma once

#include "compile/npu/npu_result.h"
#include "io/json_file.h"

namespace onnxsmith {

/// Without `explain`, the first node with each reason stands for the others.
std::string to_text(const NpuFit& fit, bool explain);
std::string to_text(const NpuResult& result, bool explain);

Json json_of(const NpuFit& fit);
Json json_of(const NpuResult& result);

}  // namespace onnxsmith
