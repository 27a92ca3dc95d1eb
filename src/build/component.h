#pragma once

#include "build/step_runner.h"

namespace onnxsmith {

/// What one component puts into a variant's folder.
struct Product {
  Files files;
  /// The cache's entries that made them, in order.
  std::vector<Cache::Entry> steps;
  /// False in a dry run, when a step would have to run.
  bool is_complete = true;
};

/// Turns a component's settings into steps.
class ComponentBuilder {
 public:
  ComponentBuilder(const Cache& cache, StepRunner& runner, std::vector<std::string>& warnings)
      : cache_(cache), runner_(runner), warnings_(warnings) {}

  /// The components that `export` has for these settings, without loading PyTorch.
  std::vector<std::string> exportable(const Json& settings);

  /// `is_alone` puts a package that has its own layout at the top of the folder.
  Product build(const std::string& variant, const std::string& name, const Json& settings, bool is_alone,
                bool stops_at_source);

 private:
  struct Work;

  const Json& ask_python(const std::string& verb, const Json& request);
  const Json& export_plan(const Json& settings);
  void add_settings(Step& step, const Json& settings, unsigned kind, bool is_edit_table = false);
  void add_processor(Step& step, const std::vector<Path>& folders) const;
  void take(Work& work, const Step& step, const std::string& folder);
  void export_source(Work& work);
  void import_source(Work& work);
  bool stored_source(Work& work, const char* key);
  void add_samples(Step& step, const Work& work, const Path& samples) const;
  void note_unused(const Work& work, unsigned steps, std::string_view kind);
  void process(Work& work, const std::string& model);
  Step step_on(const Work& work, const char* command, const Files& files, const std::string& model,
               const std::string& result) const;

  const Cache& cache_;
  StepRunner& runner_;
  std::vector<std::string>& warnings_;
  std::map<std::string, Json> answers_;
};

}  // namespace onnxsmith
