#pragma once

#include "commands/diffusion_examples.h"
#include "commands/encoder_decoder.h"

namespace onnxsmith {

struct FolderInputs {
  /// Set if the data was run through one.
  std::optional<EncoderDecoder> pipeline;
  std::vector<std::string> warnings;
};

/// Gives the jobs of a folder's components their parts of the `whole` job's data: the entry of each one's name, or all
/// of it to a lone model, or texts, sounds and pictures to those that take them and through them to the others.
FolderInputs deal_data(const ModelFolder& folder, const Job& whole, std::vector<Job>& jobs,
                       DiffusionExamples& examples);

}  // namespace onnxsmith
