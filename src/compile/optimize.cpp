#include "compile/optimize.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/stopwatch.h"
#include "compile/blame.h"
#include "compile/error_budget.h"
#include "compile/npu/rknn.h"
#include "compile/pass_order.h"
#include "execute/loading.h"
#include "passes/surgery/interface.h"
#include "publish/staged_parts.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

void settle_defaults(Model& model, bool freeze, std::vector<Diagnostic>& warnings) {
  modernize_initializers(model);
  if (freeze) model.graph->freeze_defaults();
  const auto has_default = [](const Value* input) { return input->initializer != nullptr; };
  const auto count = std::ranges::count_if(model.graph->inputs(), has_default);
  if (count == 0) return;
  const std::string& first = (*std::ranges::find_if(model.graph->inputs(), has_default))->name;
  const std::string subject = count == 1 ? text("the initializer '{}' is also an input", first)
                                         : text("{} initializers, such as '{}', are also inputs", count, first);
  warnings.emplace_back(
      subject +
      ", which callers may override and so cannot be folded; pass --freeze-initializers to make them constants");
}

void check_outputs(const Goal& goal, const std::vector<Path>& data_files) {
  const Job& job = goal.job;
  if (goal.request.has("split")) {
    check_folder_destination(job.output, job, files_of(job, data_files), is_part_file);
    return;
  }
  check_destination(job.output, job, data_files);
  if (goal.compiles_for_npu()) check_destination(compiled_path_for(job.output), job, data_files);
}

/// Loads a model, plans, and follows the plan to its end. Later attempts start from its checkpoints.
struct FirstAttempt {
  ModelFile file;
  const Plan plan;
  Runtime runtime{plan.job.runtime};
  std::optional<Compilation> work;
  Checkpoints checkpoints;

  FirstAttempt(const Goal& goal, const Context& context)
      : file(context.source ? ModelFile{context.source->build()} : load_model(goal.job.input)),
        plan(resolve(goal, context, file.model, all_passes())) {
    const Job& job = plan.job;
    check_outputs(plan, file.data_files);
    job.progress("optimizing", 0);
    Compilation::State state{
        .data_files = file.data_files,
        .result = {job.input, std::string(plan.target.name), plan.precision, plan.passes, job.output}};
    state.shows_parts = std::ranges::none_of(plan.passes, &Pass::approximation);
    state.result.before = take_statistics(file.model);
    // A runtime that compiles the graph takes defaults for constants.
    const bool is_compiled = plan.compiles_for_npu() || (plan.target.is_standard_only && !plan.target.provider.empty());
    settle_defaults(file.model, plan.request.flag("freeze_initializers") || is_compiled, state.result.warnings);
    about_file(job.input, [&] {
      pin_sizes(file.model, job.pins);
      if (plan.request.flag("input_int32")) narrow_inputs(*file.model.graph);
      work.emplace(plan, runtime, std::move(file.model), std::move(state));
    });
    for (const std::string& rule : comma_separated(plan.request.words("disable"))) work->rewriter.disable(rule);
    if (context.most_edits != SIZE_MAX)
      work->rewriter.limit(
          {context.most_edits, optional_rules(goal, context) | std::ranges::to<decltype(EditLimit::rules)>()});
    run_stages(*work, 0, checkpoints);
  }

  OptimizeResult try_again() {
    OptimizeResult result = meet_error_budget(*work, checkpoints);
    if (result.is_written || result.verification.verdict().cause != Verdict::Cause::Rounding || checkpoints.empty() ||
        !result.verification.parts.empty())
      return result;
    Compilation again(checkpoints.begin()->second);
    again.state.shows_parts = true;
    run_stages(again, checkpoints.begin()->first, checkpoints);
    again.state.result.budget = result.budget;
    return std::move(again.state.result);
  }
};

}  // namespace

void OptimizeResult::relocate(const Path& staged, const Path& folder) {
  std::vector<Path*> paths{&output, &data_file};
  for (NpuResult::Part& part : npu ? std::span(npu->parts) : std::span<NpuResult::Part>()) {
    paths.push_back(&part.file);
    if (part.compiled) paths.push_back(&part.compiled->file);
  }
  for (Path* path : paths) {
    if (!path->empty()) *path = folder / path->lexically_relative(staged);
  }
}

Words optional_rules(const Goal& goal, const Context& context) {
  Words names = rule_names();
  for (const auto& rule : read_rules(goal)) names.push_back(rule.name);
  names.append_range(names_of({context.extra_rules}));
  for (const std::string& name : comma_separated(goal.request.words("disable"))) {
    if (!std::ranges::contains(names, name))
      refuse("--disable: there is no rule '{}'{}", name, suggestion(name, names));
  }
  return names;
}

OptimizeResult optimize_once(const Goal& goal, const Context& context) {
  return std::move(FirstAttempt(goal, context).work->state.result);
}

OptimizeResult optimize(const Goal& goal, const Context& context) {
  const Stopwatch stopwatch;
  optional_rules(goal, context);
  if (goal.request.has("reproducer")) check_reproducer_folder(goal);
  if (goal.compiles_for_npu()) toolkit_version(goal.request.path("rknn_python"));

  FirstAttempt first(goal, context);
  OptimizeResult result = first.work->state.result.is_written ? std::move(first.work->state.result) : first.try_again();
  const bool seeks_blame =
      !context.source && goal.request.flag("blame") && result.verification.verdict().cause == Verdict::Cause::Mismatch;
  if (seeks_blame) result.blame = find_blame(goal, context, result);
  add_messages(first.plan, result);
  if (seeks_blame && !result.blame) result.failure += ".\nNo single rule is to blame.";

  const Path compiled = compiled_path_for(goal.job.output);
  if (result.is_written && goal.compiles_for_npu()) {
    compile_for_npu(goal, result);
  } else if (result.is_written && result.npu && fs::exists(compiled)) {
    result.warnings.emplace_back(text("{} is from an earlier model; --compile replaces it", compiled.string()));
  }
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace onnxsmith
