#pragma once

#include "rewrite/rewriter.h"
#include "rewrite/rule_file/evaluation.h"

namespace onnxsmith::rule_file {

/// Emits a rule's replacement and returns what stands for its outputs. Sizes are read off `known` and the model's
/// inputs. Declines a node that does not fit its operator.
Values emit_replacement(const RuleText& rule, Bindings bindings, const Values& known, Rewriter& rewriter);

}  // namespace onnxsmith::rule_file
