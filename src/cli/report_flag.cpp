#include "cli/report_flag.h"

#include "base/error.h"
#include "base/staging.h"
#include "base/system.h"
#include "report/html.h"
#include "report/html_parts.h"
#include "report/json.h"

namespace onnxsmith::cli {
namespace {

namespace fs = std::filesystem;

CompareOptions pair_of(const OptimizeOptions& options, const Path& original, const Path& result) {
  return {.reference = original,
          .candidate = result,
          .runtime = options.runtime,
          .memory = options.memory,
          .progress = options.progress,
          .pixels = options.pixels};
}

std::string title_of(const OptimizeOptions& options) {
  return text("{} for {}", options.input.string(), options.transform.lowering.target.name);
}

}  // namespace

Argument ReportFlag::argument() { return {"--report", &path_, "FILE.html", "Write a page with charts too"}; }

void ReportFlag::check() const {
  if (!is_given()) return;
  if (Path(path_).extension() != ".html") throw FileError(path_, "a report's name must end in .html");
  check_writable(path_);
  if (!fs::exists(fs::symlink_status(path_))) return;
  const auto file = File::open(path_);
  std::string start(std::min<uint64_t>(file->size(), html::opening.size()), ' ');
  file->read(0, std::as_writable_bytes(std::span(start)));
  if (start != html::opening)
    throw FileError(path_, "already exists, and is not an earlier report; choose another name");
  check_may_write(path_);
}

void check_report_beside(const Path& report, const Path& output) {
  const bool is_model = output.extension() == ".onnx" || names_text_model(output);
  if (is_within(real_folder(output), real_folder(report)) ||
      (is_model && is_within(real_folder(report), real_folder(output))))
    throw FileError(report, "the output needs that name; choose another for the report");
}

void ReportFlag::write(const std::string& title, const std::string& json,
                       const std::vector<ModelReport>& models) const {
  const std::string page = to_html(title, Json::parse(json), models);
  Staging staging(path_);
  File::create(staging.path(staging.destination().filename()), path_)->write(0, std::as_bytes(std::span(page)));
  staging.publish({.overwrites = fs::exists(path_), .check = [&] { check(); }});
}

void ReportFlag::write(const OptimizeOptions& options, const OptimizeResult& result) const {
  if (!is_given()) return;
  const std::string json = to_json(result, false);
  CompareOptions pair = pair_of(options, options.input, result.is_written() ? result.output : Path());
  pair.pins = options.pins;
  pair.data = options.data;
  write(title_of(options), json, {report_on_models("", Json::parse(json), pair, options.verify)});
}

void ReportFlag::write(const OptimizeOptions& options, const FolderResult& result) const {
  if (!is_given()) return;
  const std::string json = to_json(result, false);
  const Json facts = Json::parse(json);
  std::vector<ModelReport> models;
  for (const auto& [name, each, pins, data] : result.components) {
    CompareOptions pair =
        pair_of(options, result.is_imported ? Path() : each.input, result.failure.empty() ? each.output : Path());
    pair.pins = pins;
    pair.data = data;
    models.push_back(report_on_models(name, facts["components"][name], pair, options.verify));
  }
  write(title_of(options), json, models);
}

}  // namespace onnxsmith::cli
