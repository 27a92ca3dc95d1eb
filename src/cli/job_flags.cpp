#include "cli/job_flags.h"

#include "report/json.h"
#include "report/progress_bar.h"
#include "report/terminal.h"

namespace onnxsmith::cli {

std::vector<Argument> JobFlags::path_arguments() {
  return {{"input,-i,--input,--input-model", &input_, "PATH",
           "A model (.onnx, or .onnxtxt for ONNX text) or a folder of models", true},
          {"-o,--output,--output-model", &output_, "PATH", "Where the result goes", true}};
}

std::vector<Argument> JobFlags::other_arguments() {
  std::vector<Argument> all{
      {"--runtime-version", &runtime_version_, "1.N", "Use only what this older ONNX Runtime can load"},
      {"--freeze-initializers", &freeze_initializers_, "", "Make constants of initializers that are also inputs"},
      {"-e,--use-external-data-format", &external_data_, "", "Keep weights in OUTPUT.data even below 2 GB"},
      {"--overwrite", &overwrite_, "", "Replace an existing output, which may be the input"},
      {"--no-verify", &no_verify_, "", "Skip running the result against the original"},
      {"--require-verified", &require_verified_, "", "Fail, and write nothing, when the model cannot be run"}};
  all.append_range(run_.arguments());
  all.push_back({"-v,--explain,--verbose", &explain_, "",
                 "List the edits by rule, and all that was left as it is, with the reasons"});
  return all;
}

bool JobFlags::is_for_folder() const { return std::filesystem::is_directory(input_); }

OptimizeOptions JobFlags::options(OptimizeOptions base, const std::string& target) const {
  base.input = input_;
  base.output = output_;
  base.transform.lowering.target =
      find_target(target, runtime_version_.empty() ? RuntimeVersion{} : RuntimeVersion::parse(runtime_version_));
  base.freeze_initializers = freeze_initializers_;
  base.external_data = external_data_;
  base.overwrite = overwrite_;
  base.verify = !no_verify_;
  base.require_verified = require_verified_;
  base.data = run_.data;
  base.runtime = run_.runtime;
  base.tolerance = run_.checked_tolerance();
  base.memory = {run_.memory_limit()};
  base.progress = terminal_progress();
  return base;
}

Reply JobFlags::run(const OptimizeOptions& options, bool as_json, bool explain, std::string note) const {
  const auto reply = [&](const auto& result) {
    return Reply{as_json ? to_json(result, explain || explain_) : to_text(result, explain || explain_), result.warnings,
                 result.failure, result.failure.empty() ? done : failed_check, std::move(note)};
  };
  return is_for_folder() ? reply(optimize_folder(options)) : reply(optimize(options));
}

}  // namespace onnxsmith::cli
