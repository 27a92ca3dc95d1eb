#pragma once

// The real inputs that lie beside a model.

#include "io/data_sets.h"
#include "passes/surgery/pins.h"

namespace onnxsmith {

/// Where `export` saves them. Refuses links from there out of the model's folder.
Path samples_beside(const Path& model);

/// Whether every set has the model's inputs, with these sizes.
bool fit_model(const std::vector<DataSet>& sets, const Path& model, const Pins& pins);

/// The folder beside the model, if it exists and fits; else empty.
Path fitting_samples(const Path& model, const Pins& pins);

}  // namespace onnxsmith
