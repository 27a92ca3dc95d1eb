#pragma once

#include "inputs/raw_data.h"
#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

/// What a model is run on.
struct InputSource {
  InputProfile profile;
  /// Without any, `synthetic_sets` are generated.
  std::vector<Sample> given;
  /// All that calibration may see, where `given` has only the few that the check runs.
  std::vector<Sample> calibration;
  /// What speed and quality are measured on.
  std::vector<Sample> measured;
  /// For a decoder: a single token after a cache, to be timed.
  std::optional<Sample> step;
  Provenance provenance;
  int synthetic_sets = 2;
  /// Where among a SyntheticChoice's attempts to start.
  int first_attempt = 0;
  /// They are generated even beside given ones.
  bool adds_synthetic = false;

  enum class Origin : uint8_t {
    Synthetic,
    /// Synthetic, with values from samples of other sizes or from the other models of a pipeline.
    Adapted,
    Real,
    BuiltIn,
  };
  Origin origin = Origin::Synthetic;
  /// Of the data or the samples, if there are any.
  Path path;
  std::vector<std::string> warnings;

  bool has_synthetic() const { return given.empty() || adds_synthetic; }
  bool is_real() const { return origin == Origin::Real; }
};

/// The input that marks the padding of texts; null if there is none.
const InputSpec* mask_input(const InputProfile& profile);

/// Its numbers, cropped or repeated to one of the profile's sets of sizes.
Sample resized(const Sample& sample, InputProfile profile, int set);

/// Sees to it that the model is run with each of these, after any inputs have been given.
void cover_size_sets(InputSource& inputs, const SizeSets& sets);

}  // namespace onnxsmith
