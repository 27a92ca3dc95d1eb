#pragma once

#include "importers/genai_package.h"
#include "pipeline/optimize.h"

namespace onnxsmith {

/// What an imported decoder is measured and checked on: the user's prompts or made-up ones, and steps after a cache
/// that the model itself has filled. A trained model amplifies rounding on any other.
std::vector<DataSet> decoder_samples(Checkpoint& checkpoint, const GenaiPackage& package, const ModelSource& source,
                                     const OptimizeOptions& job);

}  // namespace onnxsmith
