#pragma once

#include "base/file.h"
#include "execute/sandbox.h"
#include "inputs/input_profile.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// A model's numeric outputs on one set of synthetic inputs; none if it does not run.
Feeds run_once(Runtime& runtime, const Path& model, const InputProfile& profile, const MemoryLimit& limit);

}  // namespace onnxsmith
