#pragma once

#include "cli/command.h"
#include "commands/model_report.h"
#include "commands/optimize_folder.h"

namespace onnxsmith::cli {

/// `--report FILE.html`.
class ReportFlag {
 public:
  /// It points into this object.
  Argument argument();

  bool is_given() const { return !path_.empty(); }

  /// Refuses a place that cannot be written, or holds anything but an earlier report.
  void check() const;

  void write(const std::string& title, const std::string& json, const std::vector<ModelReport>& models) const;

  // These do nothing without the flag.
  void write(const OptimizeOptions& options, const OptimizeResult& result) const;
  void write(const OptimizeOptions& options, const FolderResult& result) const;

 private:
  std::string path_;
};

/// Refuses a report whose place the output will take.
void check_report_beside(const Path& report, const Path& output);

}  // namespace onnxsmith::cli
