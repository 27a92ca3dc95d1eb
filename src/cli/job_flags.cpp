#include "cli/job_flags.h"

#include "report/json.h"
#include "report/progress_bar.h"
#include "report/terminal.h"

namespace onnxsmith::cli {

Argument judge_by_parts_argument(bool& destination) {
  return {"--judge-by-parts", &destination, "",
          "Accept outputs that amplify rounding, as a vocoder's do, if each part of the model is right by itself"};
}

std::vector<Argument> JobFlags::path_arguments() {
  return {{"input,-i,--input,--input-model", &files_.input, "PATH",
           "A model (.onnx, or .onnxtxt for ONNX text) or a folder of models", true},
          {"-o,--output,--output-model", &files_.output, "PATH", "Where the result goes", true}};
}

std::vector<Argument> JobFlags::other_arguments() {
  std::vector<Argument> all{
      {"--runtime-version", &runtime_version_, "1.N", "Use only what this older ONNX Runtime can load"},
      {"--freeze-initializers", &freeze_initializers_, "", "Make constants of initializers that are also inputs"},
      judge_by_parts_argument(judges_by_parts_),
      {"--no-blame", &no_blame_, "", "After a failed check, do not search for the edit that causes it"},
      {"--reproducer", &reproducer_, "DIR",
       "Where that search saves a small model with the fault (default: a temporary folder)"}};
  all.append_range(files_.arguments());
  all.push_back(report_.argument());
  all.push_back({"-v,--explain,--verbose", &explain_, "",
                 "List the edits by rule, and all that was left as it is, with the reasons"});
  return all;
}

bool JobFlags::is_for_folder() const { return std::filesystem::is_directory(files_.input); }

OptimizeOptions JobFlags::options(OptimizeOptions base, const std::string& target) const {
  static_cast<JobOptions&>(base) = files_.options();
  base.transform.lowering.target =
      find_target(target, runtime_version_.empty() ? RuntimeVersion{} : RuntimeVersion::parse(runtime_version_));
  base.freeze_initializers = freeze_initializers_;
  base.judges_by_parts = judges_by_parts_;
  base.finds_blame = !no_blame_;
  base.reproducer = reproducer_;
  return base;
}

Reply JobFlags::run(const OptimizeOptions& options, bool as_json, bool explain, std::string note) const {
  report_.check();
  const auto reply = [&](const auto& result) {
    report_.write(options, result);
    return Reply{as_json ? to_json(result, explain || explain_) : to_text(result, explain || explain_), result.warnings,
                 result.failure, result.failure.empty() ? done : failed_check, std::move(note)};
  };
  return is_for_folder() ? reply(optimize_folder(options)) : reply(optimize(options));
}

}  // namespace onnxsmith::cli
