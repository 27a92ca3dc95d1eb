#pragma once

#include "compile/result.h"

namespace onnxsmith {

/// "2.5.0". Refuses a Python that lacks the vendor's toolkit.
std::string toolkit_version(const Path& python);

/// Has the vendor's toolkit compile the published parts that are for the NPU, each to a file beside it.
void compile_for_npu(const Goal& goal, OptimizeResult& result);

}  // namespace onnxsmith
