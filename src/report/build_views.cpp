#include "report/build_views.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "report/text_parts.h"

namespace onnxsmith {
namespace {

using Status = BuildResult::Step::Status;

const char* name_of(Status status) { return std::array{"cached", "ran", "would run"}.at(static_cast<size_t>(status)); }

uint64_t total_bytes(const std::vector<Cache::Listing>& entries) {
  return std::ranges::fold_left(entries, uint64_t{0},
                                [](uint64_t sum, const Cache::Listing& each) { return sum + each.bytes; });
}

}  // namespace

std::string to_text(const ExportResult& result) {
  std::vector<Row> rows{{"model", "samples", "error against PyTorch"}};
  for (const auto& [component, file, error, samples] : result.models)
    rows.push_back({file, std::to_string(samples), text("{:.1e}", error)});
  const std::string verdict =
      result.models.empty() ? "" : text("{}\nVerified (limit {:.1e})\n", table(rows), result.tolerance);
  return printable(text("{}Wrote {} in {:.1f} s\n", verdict, result.output.string(), result.seconds));
}

std::string to_json(const ExportResult& result) {
  Json models = Json::array();
  for (const auto& [component, file, error, samples] : result.models)
    models.push_back({{"component", component},
                      {"path", (result.output / file).string()},
                      {"samples", samples},
                      {"relative_error", error}});
  return printable_json({{"output", result.output.string()},
                         {"models", models},
                         {"verified", !result.models.empty()},
                         {"against", "PyTorch"},
                         {"tolerance", result.tolerance},
                         {"warnings", result.warnings},
                         {"seconds", result.seconds}});
}

std::string to_text(const BuildResult& result, bool is_dry_run) {
  std::vector<Row> rows;
  for (const BuildResult::Step& step : result.steps) {
    rows.push_back({step.variant, step.component, step.name,
                    step.status == Status::Ran ? text("ran in {:.1f} s", step.seconds) : name_of(step.status),
                    step.reason});
  }
  std::string lines = table(rows, 5) + "\n";
  for (const auto& [folder, has_changed] : result.outputs)
    lines += has_changed ? text("{} {}\n", is_dry_run ? "Would write" : "Wrote", folder.string())
                         : text("{} is up to date\n", folder.string());
  const auto count = std::ranges::count(result.steps, Status::Cached, &BuildResult::Step::status);
  return printable(text("{}{}, {} from the cache, in {:.2f} s\n", lines, plural(result.steps.size(), "step"), count,
                        result.seconds));
}

std::string to_json(const BuildResult& result) {
  Json json{
      {"steps", Json::array()}, {"outputs", Json::array()}, {"warnings", result.warnings}, {"seconds", result.seconds}};
  const auto or_null = [](const std::string& word) { return word.empty() ? Json() : Json(word); };
  for (const auto& [variant, component, name, status, reason, key, seconds] : result.steps) {
    json["steps"].push_back({{"variant", or_null(variant)},
                             {"component", component},
                             {"step", name},
                             {"status", name_of(status)},
                             {"reason", or_null(reason)},
                             {"key", or_null(key)},
                             {"seconds", seconds}});
  }
  for (const auto& [folder, has_changed] : result.outputs)
    json["outputs"].push_back({{"path", folder.string()}, {"changed", has_changed}});
  return printable_json(json);
}

std::string to_text(const Path& cache, const std::vector<Cache::Listing>& entries, bool are_removed) {
  constexpr size_t shown_of_key = 12;
  std::vector<Row> rows;
  for (const auto& [key, label, bytes, days, is_damaged] : entries)
    rows.push_back({key.substr(0, shown_of_key), bytes_text(bytes), text("used {:.1f} days ago", days),
                    is_damaged ? "DAMAGED " + label : label});
  return printable(text("{}{}{} {}, {}, {} {}\n", table(rows, 4), are_removed ? "Removed " : "", entries.size(),
                        entries.size() == 1 ? "entry" : "entries", bytes_text(total_bytes(entries)),
                        are_removed ? "from" : "in", cache.string()));
}

std::string to_json(const Path& cache, const std::vector<Cache::Listing>& entries) {
  Json all = Json::array();
  for (const auto& [key, label, bytes, days, is_damaged] : entries)
    all.push_back({{"key", key}, {"step", label}, {"bytes", bytes}, {"days_unused", days}, {"damaged", is_damaged}});
  return printable_json({{"cache", cache.string()}, {"entries", all}, {"bytes", total_bytes(entries)}});
}

}  // namespace onnxsmith
