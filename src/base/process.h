#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace onnxsmith {

struct ProcessResult {
  /// The exit status, or 128 and the signal.
  int status = 0;
  std::string output;
  /// The last line of its standard error.
  std::string last_words;
};

/// Whether a program's standard error is ours.
enum class Errors : uint8_t { Kept, Shown };

/// Runs a program to its end. It is ended too if this process is.
ProcessResult run_process(const std::vector<std::string>& words, Errors errors = Errors::Kept);

Path own_executable();
std::string_view own_version();

}  // namespace onnxsmith
