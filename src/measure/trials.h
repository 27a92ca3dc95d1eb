#pragma once

#include "measure/sample_inputs.h"
#include "measure/segment_runner.h"

namespace onnxsmith {

/// Where the inputs for running a model come from.
struct InputSource {
  InputProfile profile;
  /// The user's inputs. Without any, `made_up_sets` are made up.
  std::vector<Sample> given;
  int made_up_sets = 2;
  /// Where among a SampleRecipe's attempts to start.
  int first_attempt = 0;
};

/// How many input sets to make up for a model of this size.
int sets_worth_running(uint64_t weight_bytes);

/// Its numbers, cropped or repeated to one of the profile's sets of sizes.
Sample resized(const Sample& sample, InputProfile profile, int set);

/// Sees to it that the model is run with each of these, after any inputs have been given.
void cover_size_sets(InputSource& inputs, const SizeSets& sets);

struct Trial {
  Sample sample;
  std::vector<Output> outputs;
};

struct Trials {
  std::vector<Trial> done;
  std::string first_rejection;

  std::string why_none() const;
};

using RunAll = std::function<Runs(std::span<const Feeds>)>;

/// Runs a model on each set, trying tamer made-up inputs until it accepts some. Refuses given ones that it rejects.
Trials run_trials(const InputSource& inputs, const RunAll& run);

}  // namespace onnxsmith
