#pragma once

#include <cstdint>
#include <string_view>

namespace onnxsmith {

/// An ONNX Runtime release 1.`minor`.
struct RuntimeVersion {
  int minor = 1000;  // newer than any

  /// Reads "1.17" or "1.17.3".
  static RuntimeVersion parse(std::string_view typed);
  int64_t newest_opset() const;
  int64_t newest_ir_version() const;
};

}  // namespace onnxsmith
