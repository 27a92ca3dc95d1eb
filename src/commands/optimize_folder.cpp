#include "commands/optimize_folder.h"

#include <algorithm>

#include <ranges>
#include "base/error.h"
#include "base/paths.h"
#include "commands/folder_inputs.h"
#include "commands/transformers_js.h"
#include "compile/figures.h"
#include "io/data_sets.h"
#include "io/json_file.h"
#include "publish/destination.h"
#include "publish/staged_folder.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;
using Component = ModelFolder::Component;

/// Deals the pins of one flag out to the components that have what they name.
std::map<std::string, std::vector<std::string>> deal_pins(const ModelFolder& folder,
                                                          const std::vector<std::string>& typed, const char* flag,
                                                          std::vector<std::string> Component::* known) {
  std::map<std::string, std::vector<std::string>> dealt;
  for (const std::string& list : typed) {
    std::vector<std::string> entries;
    for (const std::string& word : split(list, ",")) {
      word.contains('=') || entries.empty() ? entries.push_back(word) : void(entries.back() += "," + word);
    }
    for (const std::string& entry : entries) {
      const size_t colon = entry.find(':');
      if (colon != std::string::npos && folder.find(entry.substr(0, colon))) {
        dealt[entry.substr(0, colon)].push_back(entry.substr(colon + 1));
        continue;
      }
      const std::string name(trim(std::string_view(entry).substr(0, entry.rfind('='))));
      std::vector<std::string> all;
      for (const Component& component : folder.components) {
        all.append_range(component.*known);
        if (std::ranges::contains(component.*known, name)) dealt[component.name].push_back(entry);
      }
      if (std::ranges::contains(all, name)) continue;
      std::ranges::sort(all);
      all.erase(std::ranges::unique(all).begin(), all.end());
      std::erase(all, "");
      refuse("{} {}: no model in the folder has '{}'{}", flag, entry, name, suggestion(name, all));
    }
  }
  return dealt;
}

/// The job for each component, in their order.
std::vector<Job> jobs_for(const ModelFolder& folder, const Goal& goal, const Path& staged) {
  const Job& whole = goal.job;
  auto shapes = deal_pins(folder, whole.pins.shapes, "--shape", &Component::input_names);
  auto dims = deal_pins(folder, whole.pins.dims, "--dim", &Component::size_names);
  std::vector<Job> jobs;
  for (const Component& component : folder.components) {
    Job& job = jobs.emplace_back(whole);
    job.inputs.model = job.input = folder.root / component.file;
    job.output = staged / component.file;
    job.pins = {shapes[component.name], dims[component.name], true};
    job.inputs.is_pinned = !job.pins.empty();
    job.external_data = whole.external_data || (component.has_data_files && !goal.request.flag("single_file"));
    if (goal.request.has("layout")) job.data_name = transformers_js_data_name(component.file, goal.precision);
    job.inputs.data.clear();
    if (!goal.request.has("processor")) job.inputs.processor = processor_beside(job.input);
    job.inputs.purpose = goal.quantize ? InputRequest::Purpose::Quantizing : InputRequest::Purpose::Rewriting;
    job.inputs.may_pad = goal.padding != Padding::None;
    job.progress = with_prefix(whole.progress, component.name);
  }
  return jobs;
}

/// What the result will hold, and the file that each is a copy of.
std::map<Path, Path> planned_files(const ModelFolder& folder, const Goal& goal) {
  std::map<Path, Path> files;
  for (const Component& component : folder.components) {
    const Path file =
        goal.request.has("layout") ? transformers_js_path(component.file, goal.precision) : component.file;
    if (!files.try_emplace(file).second) refuse("--layout transformers.js: two models would become {}", file.string());
  }
  for (const Path& file : folder.other_files) files[file] = folder.root / file;
  if (goal.request.has("layout")) files["config.json"].clear();
  return files;
}

void copy_the_rest(const ModelFolder& folder, const Path& staged) {
  for (const Path& inner : folder.empty_folders) fs::create_directories(staged / inner);
  for (const Path& file : folder.other_files) {
    fs::create_directories((staged / file).parent_path());
    // A data file that no model refers to is left behind when a new one takes its name.
    fs::copy_file(folder.root / file, staged / file, fs::copy_options::skip_existing);
    fs::permissions(staged / file, fs::perms::owner_write, fs::perm_options::add);
  }
}

/// An SDXL pipeline that finds an fp16 VAE with this setting tries to turn it into fp32, which fails on an ONNX model.
void release_forced_upcast(const Path& staged, FolderResult& result) {
  const auto index = staged / "model_index.json";
  if (!fs::exists(index) || !read_json_object(index).value("_class_name", Json("")).dump().contains("XL")) return;
  for (const auto& [name, each, job] : result.components) {
    const Path config = staged / name / "config.json";
    if (!name.starts_with("vae_") || !each.fp16 || !fs::exists(config)) continue;
    std::string settings = File::open(config)->read_all();
    const size_t key = settings.find("\"force_upcast\"");
    const size_t value = settings.find_first_not_of(": \t", settings.find(':', key));
    if (value == std::string::npos || settings.compare(value, 4, "true") != 0) continue;
    fs::remove(config);
    File::create(config, result.output / name / "config.json")
        ->write(0, std::as_bytes(std::span(settings.replace(value, 4, "false"))));
    result.warnings.push_back(
        text("{}: force_upcast is now false in its config.json, since clients cannot upcast an ONNX model", name));
  }
}

void warn_of_unmatched(const ModelFolder& folder, const Goal& goal, FolderResult& result) {
  for (const ForcedOperator& forced : goal.forced) {
    const auto has_it = [&](const FolderResult::Component& each) {
      return forced.is_for(each.name) && each.result.fp16 &&
             !std::ranges::contains(each.result.fp16->report.unmatched, forced.type);
    };
    if (std::ranges::any_of(result.components, has_it)) continue;
    const bool is_known = forced.component == "*" || folder.find(forced.component);
    result.warnings.push_back(
        text("--force-fp32-ops {}:{} matches nothing{}", forced.component, forced.type,
             is_known ? "" : ": there is no such component" + suggestion(forced.component, folder.names())));
  }
}

Path check_output(const Goal& goal) {
  const Job& job = goal.job;
  if (real_folder(job.output) != real_folder(job.input) && is_within(real_folder(job.output), real_folder(job.input)))
    throw FileError(job.output, "lies inside the input; choose a folder beside it");
  std::vector<Path> sources{job.input, job.inputs.data};
  sources.append_range(goal.request.words("rules"));
  return check_folder_destination(job.output, job, sources);
}

/// Of the models together, and held to the budget.
void assess_folder(const Goal& goal, const FolderInputs& inputs, const Path& staged, Runtime& runtime,
                   FolderResult& result) {
  Assessment& whole = result.assessment = sum_up(result);
  if (!result.failure.empty()) return;
  if (inputs.pipeline && goal.job.verify && !goal.target.chip) {
    const Assessment joint = inputs.pipeline->assess(
        staged, runtime, venue_for(goal, runtime, goal.precision.is_fp16()), goal.quantize.has_value());
    whole = {joint.speed, whole.bytes_before, whole.bytes_after, joint.quality, joint.why_no_quality};
  }
  if (const std::string miss = why_missed(goal.budget, result); !miss.empty())
    result.failure = verification_failure({{Verdict::Cause::Requirement, miss}}, goal.job);
}

}  // namespace

std::vector<const OptimizeResult*> models_in(const FolderResult& result) {
  return result.components | std::views::transform([](const auto& each) { return &each.result; }) |
         std::ranges::to<std::vector>();
}

Assessment sum_up(const FolderResult& result) {
  Assessment sum{{Timing{}, {}, "one run of each model"}};
  for (const auto& [name, model, job] : result.components) {
    const Assessment& each = model.assessment;
    if (result.components.size() == 1) return each;
    if (sum.speed.run && each.speed.run) {
      sum.speed.run = {sum.speed.run->before + each.speed.run->before, sum.speed.run->after + each.speed.run->after};
    } else if (sum.speed.run) {
      sum.speed = {.note = each.speed.note};
    }
    sum.bytes_before += each.bytes_before;
    sum.bytes_after += each.bytes_after;
    if (each.quality && (!sum.quality || each.quality->all.agreement < sum.quality->all.agreement)) {
      sum.quality = each.quality;
      sum.quality->subject = name;
    }
    if (sum.why_no_quality.empty()) sum.why_no_quality = each.why_no_quality;
  }
  return sum;
}

std::string why_missed(const QualityBudget& budget, const FolderResult& result) {
  const auto has_divergence = [](const OptimizeResult* each) {
    return each->assessment.quality && each->assessment.quality->all.divergence;
  };
  const bool is_of_whole = !result.assessment.quality || result.assessment.quality->subject.empty();
  if (is_of_whole) return budget.why_missed(result.assessment);
  for (const auto& [name, model, job] : result.components) {
    QualityBudget own = budget;
    if (!has_divergence(&model) && std::ranges::any_of(models_in(result), has_divergence)) own.max_divergence.reset();
    if (const std::string miss = model.assessment.quality ? own.why_missed(model.assessment) : ""; !miss.empty())
      return text("in {}, {}", name, miss);
  }
  return "";
}

std::unique_ptr<StagedFolder> stage_folder(const Goal& goal, const ModelFolder& folder) {
  const Job& job = goal.job;
  const Path destination = check_output(goal);
  if (std::ranges::any_of(folder.sources, [&](const Path& source) { return is_within(source, destination); }))
    throw FileError(job.output, "holds files that the input links to; choose another folder");
  auto staging = std::make_unique<StagedFolder>(destination, StagedFolder::Options{"optimize", publishing_of(job)});
  staging->check_ahead(planned_files(folder, goal));
  return staging;
}

FolderResult optimize_folder(const Goal& goal) {
  const Job& job = goal.job;
  optional_rules(goal);
  check_output(goal);
  const ModelFolder folder = scan_model_folder(job.input);
  const auto staging = stage_folder(goal, folder);
  const Path staged = staging->path();
  Runtime runtime(job.runtime);
  DiffusionExamples examples(folder, runtime, job.memory);
  FolderResult result{.output = job.output,
                      .target = std::string(goal.target.name),
                      .copied_files = folder.other_files.size(),
                      .warnings = folder.warnings};
  std::vector<Job> jobs = jobs_for(folder, goal, staged);
  const FolderInputs inputs = deal_data(folder, job, jobs, examples);
  result.warnings.append_range(inputs.warnings);
  for (const auto& [component, own] : std::views::zip(folder.components, jobs)) {
    Goal part = goal;
    part.job = own;
    part.budget = {};
    // Of an encoder and its decoders, none has a quality by itself.
    const bool is_stage = inputs.pipeline || std::ranges::contains(folder.components, true, [](const Component& each) {
                            return std::ranges::contains(each.input_names, "encoder_hidden_states");
                          });
    const auto neighbours = [&] { return examples.for_component(component.name); };
    OptimizeResult& done =
        result.components
            .emplace_back(component.name,
                          optimize(part, {.component = component.name, .neighbours = neighbours, .is_stage = is_stage}),
                          own)
            .result;
    done.relocate(staged, job.output);
    for (const Diagnostic& warning : done.warnings)
      result.warnings.push_back(text("{}: {}", component.name, warning.text));
    result.failure = done.failure;
    if (!result.failure.empty()) break;
  }
  assess_folder(goal, inputs, staged, runtime, result);
  if (result.failure.empty()) {
    warn_of_unmatched(folder, goal, result);
    copy_the_rest(folder, staged);
    if (goal.request.has("layout"))
      arrange_for_transformers_js(result, staged, job.input / "config.json", goal.precision);
    if (!goal.request.flag("keep_io_types")) release_forced_upcast(staged, result);
    result.warnings.append_range(staging->publish());
  }
  return result;
}

OptimizeResult optimize_file(const Goal& goal) {
  const auto neighbours = [&, part = goal.request.path("internal_pipeline_part")] {
    if (part.empty()) return Examples{};
    const ModelFolder folder = scan_model_folder(part.parent_path());
    Runtime runtime(goal.job.runtime);
    return DiffusionExamples(folder, runtime, goal.job.memory).for_component(part.filename());
  };
  return optimize(goal, {.neighbours = neighbours});
}

}  // namespace onnxsmith
