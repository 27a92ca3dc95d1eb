#include "build/step_runner.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/process.h"
#include "compile/callback.h"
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
  const Json parts = report.value(Json::json_pointer("/npu/parts"), Json::array());
  for (const Json& part : parts) {
    if (part.contains("check"))
      kept["npu"].push_back({{"on", part["check"]["on"]}, {"outputs", part["check"]["outputs"]}});
  }
  const Json components = report.value("components", Json::object());
  for (const auto& [name, component] : components.items()) kept["components"][name] = verification_in(component);
  return kept;
}

}  // namespace

StepRunner::StepRunner(const BuildOptions& options, const Cache& cache, BuildResult& result)
    : options_(options),
      cache_(cache),
      result_(result),
      versions_{{"onnxsmith", own_version()}, {"onnxruntime", Runtime(options.runtime).version()}} {}

Json StepRunner::execute(const Step& step, const Path& folder) const {
  std::vector<std::string> words{own_executable(), step.command, "--json", text("--threads={}", thread_count()),
                                 "--output=" + (step.model.empty() ? folder : folder / step.model).string()};
  if (step.command != "export" && !options_.runtime.empty()) words.push_back("--runtime=" + options_.runtime.string());
  if (step.command != "export" && !options_.memory_limit.empty())
    words.push_back("--memory-limit=" + options_.memory_limit);
  words.append_range(step.flags);
  words.append_range(step.paths);
  const std::string where =
      text("{}{}{}: {}", step.variant, step.variant.empty() ? "" : "/", step.component, step.name());
  options_.progress(where, 0);
  try {
    return run_for_json(words, "it");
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
  if (!options_.runtime.empty() && step.command != "export")
    identity["inputs"]["the runtime"] = cache_.digest(find_runtime_library(options_.runtime));
  const std::string key = digest_of_text(json_text(identity));
  if (seen_.contains(key)) {
    result_.steps.push_back({step.variant, step.component, step.name(), seen_[key] ? Status::Cached : Status::WouldRun,
                             seen_[key] ? "" : "it is the same as one above", key});
    return seen_[key];
  }

  const std::string place =
      join({std::filesystem::absolute(options_.recipe), step.variant, step.component, step.name()}, "\n");
  BuildResult::Step noted{step.variant, step.component, step.name(), Status::Cached, "", key};
  // What went unchecked for lack of memory holds only for the same limit, and what is free is never the same.
  const auto is_usable = [&](const Cache::Entry& found) {
    const Json limit = found.record.value("short_of_memory", Json());
    return limit.is_null() || (limit == options_.memory_limit && !options_.memory_limit.empty());
  };
  std::optional<Cache::Entry> entry = cache_.find(key);
  if (!entry)
    noted.reason =
        cache_.has(key) ? "its entry in the cache is damaged" : changes_between(cache_.recall(place), identity);
  if (entry && !is_usable(*entry)) {
    noted.reason = "it was short of memory";
    entry.reset();
    if (!options_.is_dry_run) cache_.discard(key);
  }
  if (!entry && options_.is_dry_run) noted.status = Status::WouldRun;
  if (!entry && !options_.is_dry_run) {
    entry = cache_.find_or_make(key, [&](const Path& folder) {
      const Json report = execute(step, folder);
      noted.status = Status::Ran;
      return Json{{"label", text("{}: {}", step.component, join({step.name(), join(step.flags, " ")}, " "))},
                  {"step", identity},
                  {"verification", verification_in(report)},
                  {"warnings", report.value("warnings", Json::array())},
                  {"short_of_memory", report.value("short_of_memory", false) ? Json(options_.memory_limit) : Json()}};
    });
  }
  if (!options_.is_dry_run) cache_.remember(place, identity);
  if (noted.status == Status::Cached) noted.reason.clear();
  for (const std::string warning : entry ? entry->record["warnings"] : Json::array())
    result_.warnings.push_back(text("{}: {}", step.component, warning));
  if (entry && entry->record["verification"].contains("not_verified_because"))
    result_.warnings.push_back(text("{}: not verified: {}", step.component,
                                    entry->record["verification"]["not_verified_because"].get<std::string>()));
  noted.seconds = stopwatch.seconds();
  result_.steps.push_back(std::move(noted));
  return seen_[key] = std::move(entry);
}

void StepRunner::expect(const Step& step, const std::string& after) {
  result_.steps.push_back({step.variant, step.component, step.name(), Status::WouldRun,
                           text("it follows {}, if that gives another result", after)});
}

}  // namespace onnxsmith
