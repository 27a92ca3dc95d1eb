#pragma once

#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

/// Where the inputs for running a model come from.
struct InputSource {
  InputProfile profile;
  /// The user's inputs. Without any, `synthetic_sets` are made up.
  std::vector<Sample> given;
  int synthetic_sets = 2;
  /// Where among a SyntheticChoice's attempts to start.
  int first_attempt = 0;
};

/// How many input sets to make up for a model of this size.
int sets_worth_running(uint64_t weight_bytes);

/// Its numbers, cropped or repeated to one of the profile's sets of sizes.
Sample resized(const Sample& sample, InputProfile profile, int set);

/// Sees to it that the model is run with each of these, after any inputs have been given.
void cover_size_sets(InputSource& inputs, const SizeSets& sets);

}  // namespace onnxsmith
