#include "commands/export.h"

#include <cmath>

#include "base/error.h"
#include "base/links.h"
#include "compile/callback.h"
#include "publish/staged_folder.h"

namespace onnxsmith {

ExportResult export_model(const ExportOptions& options) {
  const Stopwatch stopwatch;
  if (options.lora_scale && (options.lora.empty() || !std::isfinite(*options.lora_scale)))
    refuse("--lora-scale needs --lora, and a number");
  if (options.clip_skip.value_or(0) < 0) refuse("--clip-skip {}: give a number from 0 up", *options.clip_skip);
  const Path folder =
      check_folder_destination(options.output, {.overwrite = options.overwrite}, {options.source, options.lora});
  // The deepest files that are read are the chat templates of a component.
  for (const Path& source : {Path(options.source), options.lora}) {
    if (std::filesystem::is_directory(source)) refuse_outside_links(source, source, 3);
  }
  StagedFolder staging(folder,
                       {.writer = "export", .publishing = {options.overwrite}, .is_partial = !options.only.empty()});
  options.progress("exporting", 0);
  const Json answer = call_python("export", {{"source", options.source},
                                             {"output", staging.path().string()},
                                             {"only", comma_separated(options.only)},
                                             {"lora", options.lora.string()},
                                             {"lora_scale", options.lora_scale.value_or(1)},
                                             {"clip_skip", options.clip_skip.value_or(0)},
                                             {"task", options.task},
                                             {"trust_remote_code", options.trusts_remote_code}});
  ExportResult result{options.output, {}, answer.at("tolerance"), answer.at("warnings")};
  for (const Json& model : answer.at("models"))
    result.models.push_back(
        {model.at("component"), model.at("file").get<std::string>(), model.at("relative_error"), model.at("samples")});
  result.warnings.append_range(staging.publish());
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace onnxsmith
