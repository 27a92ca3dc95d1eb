#pragma once

#include "commands/model_report.h"
#include "commands/optimize_folder.h"

namespace onnxsmith::cli {

/// `--report FILE.html`. Without the flag, it does nothing.
class ReportFile {
 public:
  /// Refuses a place that cannot be written, that the output will take, or that holds anything but an earlier report.
  explicit ReportFile(const Request& request);

  void write(const std::string& title, const std::string& json, const std::vector<ModelReport>& models) const;
  void write(const Goal& goal, const OptimizeResult& result) const;
  void write(const Goal& goal, const FolderResult& result) const;

 private:
  void check() const;

  Path path_;
};

}  // namespace onnxsmith::cli
