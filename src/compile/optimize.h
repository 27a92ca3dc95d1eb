#pragma once

#include "compile/result.h"

namespace onnxsmith {

/// The names that `--disable` takes, the user's own rules included. Refuses a name there that is none of them.
Words optional_rules(const Goal& goal, const Context& context = {});

/// Plans what to do to one model, does it, and checks the result. If that fails, tries to keep more of the model
/// precise, or else searches for the rewrite to blame.
OptimizeResult optimize(const Goal& goal, const Context& context = {});

/// One attempt, and no message.
OptimizeResult optimize_once(const Goal& goal, const Context& context);

}  // namespace onnxsmith
