#include "build/step_runner.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "commands/export.h"
#include "execute/sandbox.h"
#include "io/callback.h"
#include "publish/destination.h"
#include "runtime/runtime.h"

namespace onnxsmith {
namespace {

using Status = BuildResult::Step::Status;

/// What differs from the last time that this step was asked for.
std::string changes_between(const Json& before, const Json& now) {
  constexpr size_t most_listed = 4;
  if (!before.is_object()) return "it has not been built";
  std::vector<std::string> changes;
  const auto flags_in = [](const Json& record) { return record.value("flags", std::set<std::string>{}); };
  for (const std::string& flag : flags_in(now)) {
    if (!flags_in(before).contains(flag)) changes.push_back(flag + " is new");
  }
  for (const std::string& flag : changes.empty() ? flags_in(before) : std::set<std::string>{}) {
    if (!flags_in(now).contains(flag)) changes.push_back(flag + " is gone");
  }
  std::set<std::string> inputs;
  for (const Json& change : Json::diff(before.value("inputs", Json::object()), now["inputs"]))
    inputs.insert(Json::json_pointer(change["path"].get<std::string>()).back());
  for (const std::string& name : inputs) changes.push_back(name + " has changed");
  if (changes.size() > most_listed) changes[most_listed - 1] = text("and {} more", changes.size() - most_listed + 1);
  changes.resize(std::min(changes.size(), most_listed));
  return changes.empty() ? "it is no longer in the cache" : join(changes, ", ");
}

/// What a manifest keeps of a report: nothing that differs from one run to the next.
Json verification_in(const Json& report) {
  Json kept = Json::object();
  for (const char* key : {"verified", "not_verified_because", "against", "inputs", "tolerance", "assumptions"}) {
    if (report.contains(key)) kept[key] = report[key];
  }
  if (const Json evidence = report.value("verification", Json()); evidence.is_object())
    kept.update({{"tolerance", evidence["tolerance"]},
                 {"provider", evidence["provider"]},
                 {"input_sets", evidence["input_sets"].size()}});
  const Json losses = report.value(Json::json_pointer("/quantization/loss"), Json::array());
  for (const Json& loss : losses) {
    const Json& error = loss["relative_error"];
    kept["quantization"]["loss"].push_back(
        {{"name", loss["name"]},
         {"relative_error", error.is_number() ? Json::parse(text("{:.1e}", error.get<double>())) : error}});
  }
  for (const Json& variant : report.value("variants", Json::array())) {
    if (variant["chosen"] == true) kept["chosen_flags"] = variant["flags"];
  }
  const Json parts = report.value(Json::json_pointer("/npu/parts"), Json::array());
  for (const Json& part : parts) {
    if (part.contains("check"))
      kept["npu"].push_back({{"on", part["check"]["on"]}, {"outputs", part["check"]["outputs"]}});
  }
  const Json components = report.value("components", Json::object());
  for (const auto& [name, component] : components.items()) kept["components"][name] = verification_in(component);
  return kept;
}

/// In this process, which keeps the server, and otherwise as the command would. Returns that part of its report which
/// the cache keeps.
Json run_export(ExportServer& server, const Step& step, const Path& folder) {
  Request request(command::exporting);
  request.add("output", folder.string());
  for (const std::string& word : std::views::join(std::array{step.flags, step.paths})) {
    const size_t equals = word.find('=');
    const auto option = std::ranges::find_if(option_table, [&](const Option& row) {
      return request.is_for(row.commands) && word.starts_with("--") && row.flag() == word.substr(0, equals);
    });
    if (option == std::end(option_table)) {
      request.add("input", word);
    } else {
      request.add(*option, equals == std::string::npos ? "true" : word.substr(equals + 1));
    }
  }
  const ExportResult result = export_through(server, request);
  return {{"verified", !result.models.empty()},
          {"against", "PyTorch"},
          {"tolerance", result.tolerance},
          {"warnings", result.warnings}};
}

}  // namespace

Words resource_flags(const Request& request) {
  Words flags;
  if (request.has("runtime")) flags.push_back("--runtime=" + request.path("runtime").string());
  if (const auto bytes = request.bytes("memory_limit")) flags.push_back(text("--memory-limit={}", *bytes));
  return flags;
}

StepRunner::StepRunner(const Request& request, const Cache& cache, BuildResult& result)
    : request_(request),
      cache_(cache),
      result_(result),
      versions_{{"onnxsmith", own_version()}, {"onnxruntime", Runtime(request.path("runtime")).version()}} {}

Json StepRunner::execute(const Step& step, const Path& folder) {
  std::vector<std::string> words{own_executable(), step.command, "--json", text("--threads={}", thread_count()),
                                 "--output=" + (step.model.empty() ? folder : folder / step.model).string()};
  words.append_range(resource_flags(request_));
  words.append_range(step.flags);
  words.append_range(step.paths);
  const std::string where =
      text("{}{}{}: {}", step.variant, step.variant.empty() ? "" : "/", step.component, step.name());
  request_.progress(where, 0);
  try {
    return step.command == "export" ? run_export(exporter_, step, folder) : run_for_json(words, "it");
  } catch (const InputError& error) {
    refuse("{}: {}", where, error.what());
  } catch (const CheckFailure& failure) {
    throw CheckFailure(text("{}: {}", where, failure.what()));
  }
}

std::optional<Cache::Entry> StepRunner::run(const Step& step) {
  const Stopwatch stopwatch;
  Json identity{{"command", step.command}, {"model", step.model}, {"flags", step.flags}, {"inputs", step.inputs}};
  identity["inputs"].update(versions_);
  // Two builds of one version may differ.
  identity["inputs"]["the executable"] = cache_.digest(own_executable());
  if (!request_.path("runtime").empty() && step.command != "export")
    identity["inputs"]["the runtime"] = cache_.digest(find_runtime_library(request_.path("runtime")));
  const std::string key = digest_of_text(json_text(identity));
  if (seen_.contains(key)) {
    result_.steps.push_back({step.variant, step.component, step.name(), seen_[key] ? Status::Cached : Status::WouldRun,
                             seen_[key] ? "" : "it is the same as an earlier step of this build", key});
    return seen_[key];
  }

  const std::string place =
      join({std::filesystem::absolute(request_.path("input")), step.variant, step.component, step.name()}, "\n");
  BuildResult::Step noted{step.variant, step.component, step.name(), Status::Cached, "", key};
  // What went unchecked for lack of memory holds only for the same limit, and what is free is never the same.
  const std::string memory = request_.has("memory_limit") ? std::to_string(*request_.bytes("memory_limit")) : "";
  const auto is_usable = [&](const Cache::Entry& found) {
    const Json limit = found.record.value("short_of_memory", Json());
    return limit.is_null() || (limit == memory && !memory.empty());
  };
  std::optional<Cache::Entry> entry = cache_.find(key);
  if (!entry)
    noted.reason =
        cache_.has(key) ? "its entry in the cache is damaged" : changes_between(cache_.recall(place), identity);
  if (entry && !is_usable(*entry)) {
    noted.reason = "it could not be verified last time, for lack of memory";
    entry.reset();
    if (!request_.flag("dry_run")) cache_.discard(key);
  }
  if (!entry && request_.flag("dry_run")) noted.status = Status::WouldRun;
  if (!entry && !request_.flag("dry_run")) {
    entry = cache_.find_or_make(key, [&](const Path& folder) {
      const Json report = execute(step, folder);
      noted.status = Status::Ran;
      return Json{{"label", text("{}: {}", step.component, join({step.name(), join(step.flags, " ")}, " "))},
                  {"step", identity},
                  {"verification", verification_in(report)},
                  {"warnings", report.value("warnings", Json::array())},
                  {"short_of_memory", report.value("short_of_memory", false) ? Json(memory) : Json()}};
    });
  }
  if (!request_.flag("dry_run")) cache_.remember(place, identity);
  if (noted.status == Status::Cached) noted.reason.clear();
  for (const std::string warning : entry ? entry->record["warnings"] : Json::array())
    result_.warnings.push_back(text("{}: {}", step.component, warning));
  if (entry && entry->record["verification"].contains("chosen_flags"))
    result_.warnings.push_back(text("{}: precision auto chose {}, and another machine may choose otherwise",
                                    step.component, entry->record["verification"]["chosen_flags"].get<std::string>()));
  if (entry && entry->record["verification"].contains("not_verified_because"))
    result_.warnings.push_back(text("{}: not verified: {}", step.component,
                                    entry->record["verification"]["not_verified_because"].get<std::string>()));
  noted.seconds = stopwatch.seconds();
  result_.steps.push_back(std::move(noted));
  return seen_[key] = std::move(entry);
}

void StepRunner::expect(const Step& step, const std::string& after) {
  result_.steps.push_back({step.variant, step.component, step.name(), Status::WouldRun,
                           text("it runs if {} gives a different result", after)});
}

}  // namespace onnxsmith
