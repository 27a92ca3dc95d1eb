#pragma once

#include "io/model_reader.h"
#include "pipeline/optimize.h"

namespace onnxsmith {

/// Writes the transformed model beside its destination, checks it, and gives it its name if it passes. Fills in the
/// result's verification and failure.
void deliver(ModelFile& source, VerificationPlan plan, Runtime& runtime, const OptimizeOptions& options,
             OptimizeResult& result);

}  // namespace onnxsmith
