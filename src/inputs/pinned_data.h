#pragma once

#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

/// Binds data to a model whose sizes the user has pinned. A set with another number of samples is dealt into batches of
/// the pinned size, and one with other sizes is left out with a warning. Refuses data of which nothing is left.
std::vector<Sample> bind_to_pinned(const std::vector<DataSet>& sets, const InputProfile& profile,
                                   std::vector<std::string>& warnings);

}  // namespace onnxsmith
