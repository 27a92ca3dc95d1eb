#pragma once

#include "analysis/statistics.h"
#include "measure/verifier.h"
#include "passes/surgery/pins.h"
#include "pipeline/transform.h"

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
  Verification verification;
  std::vector<std::string> warnings;
  /// False when the check failed, or was required and could not be made.
  bool published = false;
  double seconds = 0;
};

OptimizeResult optimize(const OptimizeOptions& options);
std::string why_unpublished(const OptimizeResult& result);

}  // namespace onnxsmith
