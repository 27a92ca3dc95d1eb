#pragma once

// What the options of `import` mean for a given checkpoint.

#include "importers/decoder_config.h"
#include "plan/goal.h"

namespace onnxsmith {

/// Refuses options that do not fit this decoder.
void check_import_options(const Goal& goal, const DecoderConfig& decoder);

struct PackageModel {
  std::string name;
  Path file;
  /// Null unless it is a decoder of text.
  const DecoderConfig* decoder = nullptr;
  /// The decoder has one matrix for its embedding table and its LM head.
  bool is_tied = false;
  /// The user's data, and any budget for quality, is for this model.
  bool takes_data = decoder != nullptr;
};

/// The goal for one model of a package.
Goal goal_for(const PackageModel& model, Goal goal);

}  // namespace onnxsmith
