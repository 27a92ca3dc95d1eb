#pragma once

#include "importers/genai_package.h"
#include "plan/plan.h"

namespace onnxsmith {

/// What to run an imported decoder on: the user's prompts or else the built-in texts, and steps after a cache. To
/// calibrate without data, also text that it writes itself.
RawSets decoder_samples(Checkpoint& checkpoint, const GenaiPackage& package, const ModelSource& source,
                        const Goal& goal);

}  // namespace onnxsmith
