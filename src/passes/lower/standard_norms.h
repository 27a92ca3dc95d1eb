#pragma once

// ONNX Runtime has norms in the standard domain that the standard lacks: SimplifiedLayerNormalization, and
// LayerNormalization before opset 17. The passes work with them, but ONNX's checker rejects a file that holds one.

#include "rewrite/driver.h"
#include "target/target.h"

namespace onnxsmith {

inline constexpr const char* standard_norms_rule = "spell-out-norms";

bool has_nonstandard_norms(const Model& model);
/// Spells them as ONNX Runtime recognises and fuses them when it loads the model.
void spell_out_nonstandard_norms(Rewriter& rewriter, const Target& target);

/// Either kind of norm in primitive operators and fp32, without its gain and bias.
Value* emit_unit_norm(Rewriter& rewriter, Value* x, const Ints& axes, bool is_centered, float epsilon);

}  // namespace onnxsmith
