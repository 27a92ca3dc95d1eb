#pragma once

#include "inputs/input_profile.h"
#include "inputs/size_solver.h"
#include "io/data_sets.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// The inputs of one run.
struct Sample {
  /// The data set's path, or empty for synthetic inputs.
  std::string origin;
  Feeds feeds;
  /// What they were cut from to save time, if they were.
  Feeds uncropped;
  Portion portion;
};

/// "input_ids 2x5, attention_mask 2x5".
std::string describe(const Sample& sample);

/// Which of the endless synthetic samples to make. The same choice always gives the same tensors.
struct SyntheticChoice {
  /// Sets differ in their sizes and values; in odd ones boolean switches are off. After the first, axes that
  /// share a name differ too, in attempt 0.
  int set = 0;
  /// 0 is the most searching. Later attempts are tamer and more customary, for models that reject earlier ones.
  int attempt = 0;
  /// For models that compute only NaN from negative numbers.
  bool positive = false;

  bool switches_are_on() const { return set % 2 == 0; }
  /// For an input that was only taken for a length.
  bool has_short_lengths() const { return attempt == 2 || attempt == 3; }

  static constexpr int attempts = 8;
};

/// The sizes that make_sample gives the inputs.
SizeValues choose_sizes(const InputProfile& profile, const SyntheticChoice& choice);

/// Throws a RunError for inputs that cannot be generated.
Sample make_sample(const InputProfile& profile, const SyntheticChoice& choice);

/// Matches a stored data set to the inputs, by name or else by position. Refuses one that does not fit.
Sample bind_data_set(const DataSet& set, const InputProfile& profile);

}  // namespace onnxsmith
