#pragma once

#include "inputs/input_profile.h"

namespace onnxsmith {

/// Finds the inputs that are cut into frames, as audio is, and those that give their lengths. Synthetic ones then
/// have several frames, and lengths that fit.
void profile_signals(const Model& model, InputProfile& profile);

}  // namespace onnxsmith
