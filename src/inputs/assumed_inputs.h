#pragma once

// Holds the inputs of a run against what a model assumes of them.

#include "analysis/assumptions.h"
#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

SizeValues sizes_in(const Feeds& feeds, const InputProfile& profile);

/// Inputs generated from the profile then satisfy them. What is said of inputs that it lacks is passed over.
void obey(InputProfile& profile, const Assumptions& assumptions);

/// Whether the tensors, if they are there, have sizes that the tie allows.
bool satisfies(const Feeds& feeds, const AxisTie& tie);

/// The assumptions that a sample breaks, in words.
std::vector<std::string> violations(const Sample& sample, const InputProfile& profile, const Assumptions& assumptions);

}  // namespace onnxsmith
