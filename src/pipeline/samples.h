#pragma once

// The real inputs that lie beside a model.

#include "io/data_sets.h"
#include "passes/surgery/pins.h"

namespace onnxsmith {

/// Where `export` saves them.
inline Path samples_beside(Path model) { return model.replace_extension(".samples"); }

/// Whether every set has the model's inputs, with these sizes.
bool fit_model(const std::vector<DataSet>& sets, const Path& model, const Pins& pins);

/// The folder beside the model, if it exists and fits; else empty.
Path fitting_samples(const Path& model, const Pins& pins);

}  // namespace onnxsmith
