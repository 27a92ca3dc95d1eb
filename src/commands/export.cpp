#include "commands/export.h"

#include "base/error.h"
#include "base/links.h"
#include "io/callback.h"
#include "publish/staged_folder.h"

namespace onnxsmith {
namespace {

ExportResult export_with(const std::function<Json(const Json&)>& python, const Request& request) {
  const Job job = job_of(request);
  const Path lora = request.path("lora");
  if (request.has("lora_scale") && lora.empty()) refuse("--lora-scale needs --lora");
  const Path folder = check_folder_destination(job.output, job, {job.input, lora});
  // The deepest files that are read are the chat templates of a component.
  for (const Path& source : {job.input, lora}) {
    if (std::filesystem::is_directory(source)) refuse_outside_links(source, source, 3);
  }
  StagedFolder staging(folder, {.writer = "export", .publishing = {job.overwrite}, .is_partial = request.has("only")});
  job.progress("exporting", 0);
  const Json answer = python({{"source", job.input.string()},
                              {"output", staging.path().string()},
                              {"only", comma_separated(request.words("only"))},
                              {"lora", lora.string()},
                              {"lora_scale", request.real("lora_scale").value()},
                              {"clip_skip", request.integer("clip_skip").value()},
                              {"task", request.word("task")},
                              {"trust_remote_code", request.flag("trust_remote_code")}});
  ExportResult result{job.output, {}, answer.at("tolerance"), answer.at("warnings")};
  for (const Json& model : answer.at("models"))
    result.models.push_back(
        {model.at("component"), model.at("file").get<std::string>(), model.at("relative_error"), model.at("samples")});
  result.warnings.append_range(staging.publish());
  return result;
}

}  // namespace

ExportResult export_model(const Request& request) {
  return export_with([](const Json& asked) { return call_python("export", asked); }, request);
}

ExportResult export_through(ExportServer& server, const Request& request) {
  return export_with([&](const Json& asked) { return server.call(asked); }, request);
}

}  // namespace onnxsmith
