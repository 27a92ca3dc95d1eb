#pragma once

// A check runs a model several times, so the inputs that the user did not give are held to a budget of work.

#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

void profile_work(const Model& model, InputProfile& profile);

/// A model of some size whose cost cannot be told beforehand.
bool has_unknown_cost(const InputProfile& profile);
bool is_over_budget(const InputProfile& profile, const SizeValues& sizes);

/// Cuts the middle out of a sample's pictures and long signals until it is within the budget, as far as the model's
/// sizes allow. The sample keeps its whole tensors too, in case the model rejects the cut ones.
void crop_to_budget(Sample& sample, const InputProfile& profile);

}  // namespace onnxsmith
