#pragma once

#include "commands/model_folder.h"
#include "compile/optimize.h"
#include "publish/staged_folder.h"

namespace onnxsmith {

struct FolderResult {
  struct Component {
    std::string name;
    OptimizeResult result;
    Job job;
  };

  Path output;
  std::string target;
  /// There was no model before.
  bool is_imported = false;
  /// Work stops at the first that fails.
  std::vector<Component> components;
  /// Of all together.
  Assessment assessment;
  std::optional<Tradeoff> tradeoff;
  size_t copied_files = 0;
  std::vector<std::string> warnings;
  /// Why nothing was written. Empty on success.
  std::string failure;
  double seconds = 0;
};

std::vector<const OptimizeResult*> models_in(const FolderResult& result);
inline std::vector<const OptimizeResult*> models_in(const OptimizeResult& result) { return {&result}; }

/// The components' times and sizes added up, and the worst quality.
Assessment sum_up(const FolderResult& result);

/// Holds the whole and each model that has a quality to the budget. Empty if they meet it.
std::string why_missed(const QualityBudget& budget, const FolderResult& result);
inline std::string why_missed(const QualityBudget& budget, const OptimizeResult& result) {
  return budget.why_missed(result.assessment);
}

/// Refuses an output that may not be written.
std::unique_ptr<StagedFolder> stage_folder(const Goal& goal, const ModelFolder& folder);

/// Optimizes every model in a folder and copies the rest. Pins and forced operators may start with a component's name
/// and a colon.
FolderResult optimize_folder(const Goal& goal);

/// Optimizes one model, which a build may have taken out of a diffusers pipeline.
OptimizeResult optimize_file(const Goal& goal);

}  // namespace onnxsmith
