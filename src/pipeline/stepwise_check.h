#pragma once

#include "measure/verifier.h"

namespace onnxsmith {

/// For a model so sensitive that its outputs cannot be compared. Wherever the candidate computes a tensor of the
/// reference in another way, that tensor is compared, and what follows gets the reference's. Both are single files.
Verification verify_stepwise(Runtime& runtime, const VerificationPlan& plan);

}  // namespace onnxsmith
