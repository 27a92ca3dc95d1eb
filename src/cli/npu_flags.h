#pragma once

#include "cli/command.h"
#include "compile/npu/npu_options.h"

namespace onnxsmith::cli {

/// The flags of `optimize` for an NPU, as typed.
class NpuFlags {
 public:
  /// They point into this object.
  std::vector<Argument> arguments();

  /// Refuses those that have no effect with this target and precision.
  NpuOptions options(bool is_for_npu, const std::string& precision);

 private:
  NpuOptions chosen_;
  std::string python_;
  std::string cpu_parts_;
};

}  // namespace onnxsmith::cli
