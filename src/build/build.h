#pragma once

#include "base/file.h"
#include "base/progress.h"

namespace onnxsmith {

struct BuildOptions {
  Path recipe;
  /// In the place of the recipe's.
  Path output;
  Path cache;
  /// NAME=VALUE.
  std::vector<std::string> variables;
  /// Names, singly or with commas between.
  std::vector<std::string> only;
  std::vector<std::string> skipped;
  std::vector<std::string> variants;
  bool is_dry_run = false;
  /// Replace files in the output that no build has written.
  bool overwrite = false;
  /// A Dask scheduler's address.
  std::string scheduler;
  /// For its workers: "sources" or "steps" fills the cache with those, and writes no output.
  std::string share;
  Path runtime;
  std::string memory_limit;
  Progress progress = no_progress;
};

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
BuildResult build(const BuildOptions& options);

}  // namespace onnxsmith
