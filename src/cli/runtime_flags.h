#pragma once

#include <map>

#include "cli/command.h"
#include "compile/optimize.h"

namespace onnxsmith::cli {

/// The flags of ONNX Runtime's optimizer.py and optimize_pipeline.py, so that their command lines work as they are.
class RuntimeFlags {
 public:
  /// They point into this object.
  std::vector<Argument> arguments();
  /// Refuses a flag that cannot be honoured. Returns a note on those that were not needed, if any.
  std::string apply(OptimizeOptions& options, bool is_folder) const;
  /// The target that they imply, unless `chosen` names one.
  std::string target(const std::string& chosen, bool is_folder) const;
  bool inspects() const { return switches_.at("--inspect"); }

 private:
  std::map<std::string, bool> switches_;
  std::map<std::string, std::string> values_;
};

}  // namespace onnxsmith::cli
