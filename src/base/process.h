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

/// A program that answers each line of its standard input with a line, for as long as this object lives.
class Coprocess {
 public:
  explicit Coprocess(const std::vector<std::string>& words);
  Coprocess(const Coprocess&) = delete;
  Coprocess& operator=(const Coprocess&) = delete;
  ~Coprocess();

  /// The answer is in `output`. If the program ends instead, that is empty, and it cannot be asked again.
  ProcessResult ask(const std::string& line);

 private:
  std::shared_ptr<File> errors_ = File::scratch();
  std::unique_ptr<File> socket_;
  int child_ = 0;
};

Path own_executable();
std::string_view own_version();

}  // namespace onnxsmith
