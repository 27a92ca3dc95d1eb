#pragma once

#include <compare>
#include <span>
#include <string>
#include <vector>

#include "tensor/element_type.h"

namespace onnxsmith {

/// An ONNX Runtime release 1.`minor`.
struct RuntimeVersion {
  int minor = 1000;  // newer than any

  /// Reads "1.17" or "1.17.3".
  static RuntimeVersion parse(std::string_view typed);
  int64_t newest_opset() const;
  int64_t newest_ir_version() const;
};

/// A fused operator that a target runs.
struct Kernel {
  std::string_view kind;
  std::vector<ElementType> types;
  /// The standard opset that it needs; 0 for one outside the standard.
  int64_t opset = 0;
  int first_runtime = 0;
};

/// What a model may contain. A new target is one more table in target.cpp.
struct Target {
  std::string_view name;
  bool may_raise_opset;
  std::vector<Kernel> kernels;
  RuntimeVersion runtime;

  /// The kernel if the target has it for that type, or for any when `type` is Unknown; else null.
  const Kernel* kernel(std::string_view kind, ElementType type = ElementType::Unknown) const;
  /// Whether a model of this opset may use the operator.
  bool runs(std::string_view kind, ElementType type, int64_t opset) const;
};

std::vector<std::string> target_names();
/// Refuses an unknown name.
Target find_target(std::string_view name, RuntimeVersion runtime = {});

}  // namespace onnxsmith
