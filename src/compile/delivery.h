#pragma once

#include "compile/optimize.h"
#include "io/model_reader.h"

namespace onnxsmith {

/// Puts a check into the result, and returns whether that may be published.
bool conclude(Verification verification, const OptimizeOptions& options, OptimizeResult& result);

/// Writes the transformed model beside its destination, checks it, and gives it its name if it passes. Fills in the
/// result's verification and failure.
void deliver(ModelFile& source, VerificationPlan plan, Runtime& runtime, const OptimizeOptions& options,
             OptimizeResult& result);

}  // namespace onnxsmith
