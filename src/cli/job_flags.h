#pragma once

#include "cli/command.h"
#include "cli/file_flags.h"
#include "cli/report_flag.h"
#include "compile/optimize.h"

namespace onnxsmith::cli {

Argument judge_by_parts_argument(bool& destination);

/// What `optimize` and `quantize` share: where the model comes from and goes to, and how it is checked.
class JobFlags {
 public:
  /// They point into this object.
  std::vector<Argument> path_arguments();
  std::vector<Argument> other_arguments();

  bool is_for_folder() const;
  bool explains() const { return explain_; }
  /// Starts from `base`.
  OptimizeOptions options(OptimizeOptions base, const std::string& target) const;
  Reply run(const OptimizeOptions& options, bool as_json, bool explain, std::string note) const;

 private:
  std::string runtime_version_;
  FileFlags files_;
  ReportFlag report_;
  std::string reproducer_;
  bool freeze_initializers_ = false;
  bool judges_by_parts_ = false;
  bool no_blame_ = false;
  bool explain_ = false;
};

}  // namespace onnxsmith::cli
