#pragma once

#include "verify/verifier.h"

namespace onnxsmith {

/// For a check in which outputs differ because they amplify rounding. Wherever the candidate computes a tensor of the
/// reference in another way, that tensor is compared, and what follows gets the reference's. Adds those figures to
/// `found`. A wrong part fails it; if all are right and that is to `suffice`, those outputs pass.
void judge_by_parts(Verification& found, Runtime& runtime, const VerificationPlan& plan, bool suffice);

}  // namespace onnxsmith
