#pragma once

#include <optional>

#include "base/process.h"
#include "io/json_file.h"

namespace onnxsmith {

/// A command that ran to its end and found its result wrong. Exit status 3.
class CheckFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs a program that prints one JSON object and has our exit statuses. Throws what its "error" says.
Json run_for_json(const std::vector<std::string>& words, const std::string& what, Errors errors = Errors::Kept);

/// Calls the Python package for raw inputs, and for what needs PyTorch, the hub, Dask or a vendor's toolkit.
/// $ONNXSMITH_PYTHON names the interpreter.
Json call_python(const std::string& verb, const Json& request, Errors errors = Errors::Kept);

/// Answers like `call_python("export", ...)`, but keeps the interpreter from the first call on, with PyTorch loaded.
class ExportServer {
 public:
  Json call(const Json& request);

 private:
  std::optional<Coprocess> python_;
};

}  // namespace onnxsmith
