#include "cli/report_file.h"

#include "base/error.h"
#include "base/paths.h"
#include "base/staging.h"
#include "base/system.h"
#include "report/html.h"
#include "report/html_parts.h"
#include "report/json.h"

namespace onnxsmith::cli {
namespace {

namespace fs = std::filesystem;

/// The user's tolerance is for outputs, and not for the tensors inside.
Job untuned(Job job) {
  job.tolerance.reset();
  return job;
}

std::string title_of(const Goal& goal) {
  return text("{} for {}", real_folder(goal.job.output).filename().string(), goal.target.name);
}

}  // namespace

ReportFile::ReportFile(const Request& request) : path_(request.path("report")) {
  if (path_.empty()) return;
  const Path output = request.path("output");
  const bool is_model = output.extension() == ".onnx" || names_text_model(output);
  if (!output.empty() && (is_within(real_folder(output), real_folder(path_)) ||
                          (is_model && is_within(real_folder(path_), real_folder(output)))))
    throw FileError(path_, "the output needs that name; choose another for the report");
  check();
}

void ReportFile::check() const {
  if (path_.extension() != ".html") throw FileError(path_, "a report's name must end in .html");
  check_writable(path_);
  if (!fs::exists(fs::symlink_status(path_))) return;
  const auto file = File::open(path_);
  std::string start(std::min<uint64_t>(file->size(), html::opening.size()), ' ');
  file->read(0, std::as_writable_bytes(std::span(start)));
  if (start != html::opening)
    throw FileError(path_, "already exists, and is not an earlier report; choose another name");
  check_may_write(path_);
}

void ReportFile::write(const std::string& title, const std::string& json,
                       const std::vector<ModelReport>& models) const {
  if (path_.empty()) return;
  const std::string page = to_html(title, Json::parse(json), models);
  Staging staging(path_);
  File::create(staging.path(staging.destination().filename()), path_)->write(0, std::as_bytes(std::span(page)));
  staging.publish({.overwrites = fs::exists(path_), .check = [&] { check(); }});
}

void ReportFile::write(const Goal& goal, const OptimizeResult& result) const {
  if (path_.empty()) return;
  const std::string json = to_json(result, false);
  ModelReport model = report_on_models("", Json::parse(json), untuned(goal.job),
                                       result.is_written ? result.output : Path(), goal.job.verify);
  if (result.is_written) add_times(model, goal.job, result);
  write(title_of(goal), json, {model});
}

void ReportFile::write(const Goal& goal, const FolderResult& result) const {
  if (path_.empty()) return;
  const std::string json = to_json(result, false);
  const Json facts = Json::parse(json);
  std::vector<ModelReport> models;
  for (const auto& [name, each, own] : result.components) {
    Job job = untuned(own);
    if (result.is_imported) job.input.clear();
    models.push_back(report_on_models(name, facts["components"][name], job,
                                      result.failure.empty() ? each.output : Path(), job.verify));
    if (result.failure.empty()) add_times(models.back(), job, each);
  }
  write(title_of(goal), json, models);
}

}  // namespace onnxsmith::cli
