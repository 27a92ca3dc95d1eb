#pragma once

#include "execute/sandbox.h"
#include "rewrite/rule_file/user_rules.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// Tests each application of a user's rule on synthetic numbers, at sizes that the whole model allows, and words the
/// counterexample. By default the tolerance follows the precision.
RuleTester rule_tester(Runtime& runtime, Rewriter& whole, const MemoryLimit& limit, std::optional<double> tolerance);

}  // namespace onnxsmith
