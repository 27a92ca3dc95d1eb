#pragma once

#include "rewrite/driver.h"

namespace onnxsmith {

/// Converts the standard operators up or down. When it refuses, the model is still valid at its old opset.
/// `tidy` simplifies the definitions that stand in for operators which the new opset lacks.
void convert_opset(Rewriter& rewriter, int64_t opset, const Rules& tidy);

/// Rules that prepare the step from one opset to another.
Rules portable_spellings(int64_t from, int64_t to);

}  // namespace onnxsmith
