#pragma once

#include "rewrite/driver.h"
#include "target/target.h"

namespace onnxsmith {

// Rules for models that another tool has quantized dynamically.

/// Computes the two products of an attention block in float again, so that it can be fused. That takes away their
/// rounding, so the check applies it to the original too.
Rule float_attention_rule();

/// Joins the nodes of a layer with weights into one operator.
Rule integer_product_rule(const Target& target);

}  // namespace onnxsmith
