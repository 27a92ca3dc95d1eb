#pragma once

#include "base/paths.h"
#include "request/request.h"

namespace onnxsmith {

struct BuildResult {
  struct Step {
    enum class Status : uint8_t { Cached, Ran, WouldRun };

    std::string variant;
    std::string component;
    /// "export", or "optimize model.onnx".
    std::string name;
    Status status = Status::Cached;
    /// Why it is not cached.
    std::string reason;
    std::string key;
    double seconds = 0;
  };

  struct Output {
    Path folder;
    bool has_changed = false;
  };

  std::vector<Step> steps;
  std::vector<Output> outputs;
  std::vector<std::string> warnings;
  double seconds = 0;
};

/// Throws a CheckFailure when a step fails its check. What has been finished by then stays in the cache.
BuildResult build(const Request& request);

}  // namespace onnxsmith
