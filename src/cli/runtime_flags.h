#pragma once

#include <map>

#include "cli/command.h"
#include "pipeline/optimize.h"

namespace onnxsmith::cli {

/// The flags of onnxruntime.transformers.optimizer, so that its command lines work as they are.
class RuntimeFlags {
 public:
  /// They point into this object.
  std::vector<Argument> arguments();
  /// Refuses a flag that cannot be honoured. Returns a note on those that were not needed, if any.
  std::string apply(OptimizeOptions& options) const;

 private:
  std::map<std::string, bool> switches_;
  std::map<std::string, std::string> values_;
};

}  // namespace onnxsmith::cli
