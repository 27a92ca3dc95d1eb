#pragma once

#include <set>

#include "verify/loss.h"

namespace onnxsmith {

/// Measures LossLimit::excess with only these matrices quantized.
using ExcessWith = std::function<double(const std::set<std::string>& matrices)>;

/// Finds each matrix's share in the loss of the outputs. `own` lists them in the model's order, with the squared error
/// of their own results. The group with the largest effect is halved and measured again for a fixed number of runs, so
/// a few guilty layers are found among hundreds; inside a group, the own errors decide. The worst come first.
std::vector<LayerEffect> find_layer_effects(const std::vector<LayerEffect>& own, double total,
                                            const ExcessWith& measure);

}  // namespace onnxsmith
