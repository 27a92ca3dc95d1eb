#pragma once

#include "build/build.h"
#include "build/cache.h"
#include "io/callback.h"

namespace onnxsmith {

/// One run of a command of ours.
struct Step {
  std::string variant;
  std::string component;
  std::string command;
  /// The model that it writes; empty for a command that writes a folder.
  std::string model;
  /// Flags that decide the result, and hold no paths.
  std::vector<std::string> flags;
  /// Words that name files. It is `inputs` that counts for those.
  std::vector<std::string> paths;
  /// The digests of all that it reads, and the versions of what it runs, by name.
  std::map<std::string, std::string> inputs;

  std::string name() const { return model.empty() ? command : command + " " + model; }
};

/// What a build hands on to all that runs a model for it.
Words resource_flags(const Request& request);

/// Takes steps from the cache or runs them, and notes which in the result.
class StepRunner {
 public:
  StepRunner(const Request& request, const Cache& cache, BuildResult& result);

  /// Empty in a dry run, for a step that would have to run.
  std::optional<Cache::Entry> run(const Step& step);
  /// For a dry run: a step whose inputs do not exist yet.
  void expect(const Step& step, const std::string& after);

  /// Of onnxsmith and of ONNX Runtime.
  const Json& versions() const { return versions_; }

 private:
  Json execute(const Step& step, const Path& folder);

  const Request& request_;
  const Cache& cache_;
  BuildResult& result_;
  Json versions_;
  ExportServer exporter_;
  std::map<std::string, std::optional<Cache::Entry>> seen_;
};

}  // namespace onnxsmith
