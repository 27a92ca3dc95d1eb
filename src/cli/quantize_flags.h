#pragma once

#include "cli/command.h"
#include "compile/optimize.h"

namespace onnxsmith::cli {

/// How to quantize, in our words and in those of ONNX Runtime's matmul_nbits_quantizer.
class QuantizeFlags {
 public:
  /// They point into this object.
  std::vector<Argument> arguments();

  /// `bits` is what --precision says, if anything. Returns a note on flags that mean something a little different here.
  std::string apply(OptimizeOptions& options, std::optional<int> bits) const;
  /// Refuses any of them, for a job that does not quantize; `flag` would make it.
  void refuse_any(std::string_view flag);

 private:
  std::string method_;
  std::string old_method_;
  std::string format_;
  std::vector<std::string> symmetric_;
  std::vector<std::string> included_;
  std::vector<std::string> excluded_;
  std::vector<std::string> added_;
  std::vector<std::string> op_types_;
  std::vector<std::string> axes_;
  std::optional<int64_t> bits_;
  std::optional<int64_t> block_;
  std::optional<int64_t> accuracy_level_;
  std::optional<double> bits_per_weight_;
  std::optional<double> max_error_;
  bool asymmetric_ = false;
  bool embeddings_ = false;
};

}  // namespace onnxsmith::cli
