#pragma once

#include "importers/genai_package.h"
#include "plan/plan.h"

namespace onnxsmith {

/// What an imported decoder is measured and checked on: the user's prompts or synthetic ones, and steps after a cache
/// that the model itself has filled. A trained model amplifies rounding on any other.
std::vector<DataSet> decoder_samples(Checkpoint& checkpoint, const GenaiPackage& package, const ModelSource& source,
                                     const Job& job);

}  // namespace onnxsmith
