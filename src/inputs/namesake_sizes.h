#pragma once

// Synthetic sizes for axes that share a name. The name proves nothing, so they differ where the model allows it.

#include "inputs/input_profile.h"
#include "inputs/size_solver.h"

namespace onnxsmith {

/// The symbols in the shapes of the inputs, in order.
Dims open_sizes(const InputProfile& profile);

/// Starts from sizes that satisfy the demands, and moves namesakes apart as far as they still do. Those that the
/// graph does not bring together get unlike sizes; of those that broadcast, one becomes 1 or the other larger.
/// `grows_first` chooses which of two is the larger.
void part_namesakes(const InputProfile& profile, const std::vector<Constraint>& demands, SizeValues& values,
                    bool grows_first);

/// For a model that turns out to need them equal, in a way that inference does not see.
InputProfile with_equal_namesakes(InputProfile profile);

}  // namespace onnxsmith
