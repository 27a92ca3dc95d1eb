#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

inline Path compiled_path_for(Path model) { return model.replace_extension(".rknn"); }

/// Refuses options that contradict each other or the target.
void check_npu_options(const OptimizeOptions& options);

/// "2.5.0". Refuses a Python that lacks the vendor's toolkit.
std::string toolkit_version(const Path& python);

/// Has the vendor's toolkit compile the published parts that are for the NPU, each to a file beside it.
void compile_for_npu(const OptimizeOptions& options, OptimizeResult& result);

}  // namespace onnxsmith
