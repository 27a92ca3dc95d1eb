#pragma once

#include "analysis/statistics.h"
#include "measure/verifier.h"
#include "passes/surgery/pins.h"
#include "pipeline/attention_census.h"

namespace onnxsmith {

struct OptimizeOptions {
  Path input;
  Path output;
  TransformOptions transform;
  Pins pins;
  std::vector<std::string> disabled_rules;
  bool freeze_initializers = false;
  bool external_data = false;
  bool overwrite = false;

  bool require_fused = false;
  bool verify = true;
  bool require_verified = false;
  Path data;
  Path runtime;
  Progress progress = no_progress;
};

struct OptimizeResult {
  Path input;
  Path output;
  /// Empty when the weights are inside the output.
  Path data_file;
  std::string target;
  Statistics before;
  Statistics after;
  EditLog edits;
  AttentionCensus attention;
  std::vector<std::string> assumptions;
  Verification verification;
  std::vector<std::string> warnings;
  /// Why nothing was written: a check failed, or one that was required could not be made. Empty on success.
  std::string failure;
  double seconds = 0;
};

OptimizeResult optimize(const OptimizeOptions& options);

}  // namespace onnxsmith
