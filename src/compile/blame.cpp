#include "compile/blame.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/paths.h"
#include "base/signature.h"
#include "base/system.h"
#include "execute/editable_model.h"
#include "io/model_writer.h"
#include "passes/lower/lower.h"
#include "passes/surgery/difference.h"
#include "passes/surgery/lookup.h"
#include "publish/destination.h"
#include "publish/staged_folder.h"
#include "verify/origins.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr const char* reproducer_writer = "reproducer";

bool is_reproducer_file(const std::string& name) {
  return name.starts_with("before.onnx") || name.starts_with("after.onnx") || name.starts_with("test_data_set_");
}

class Investigation {
 public:
  /// It runs on the inputs of the check that failed.
  Investigation(Goal goal, Context context, const InputSource& inputs)
      : goal_(std::move(goal)), context_(std::move(context)), scratch_(goal_.job.output) {
    context_.fixed_inputs = inputs;
    goal_.request.drop(Option::Npu);
  }

  bool is_optional(const std::string& rule) const {
    return std::ranges::contains(optional_rules(goal_, context_), rule);
  }

  /// A run that cannot be made, or checked, shows no fault.
  std::optional<OptimizeResult> failure(size_t edits, const std::string& disabled = "") const {
    try {
      Goal goal = goal_;
      if (!disabled.empty()) goal.request.add("disable", disabled);
      OptimizeResult result = attempt(goal, edits, "probe");
      if (result.verification.verdict().cause == Verdict::Cause::Mismatch) return result;
      return std::nullopt;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// The nodes around the edit as two models, and the tensors that they get in the whole.
  Path save_reproducer(size_t edits_before) const {
    EditableModel before(written(edits_before, "before"));
    EditableModel after(written(edits_before + 1, "after"));
    EditableModel original(goal_.job.input);
    for (EditableModel* each : {&before, &after, &original}) each->open();
    // Names that were made up for new tensors may shift from one run to the next.
    const TensorIndex index(original.model());
    auto pieces =
        cut_out_difference(before.model(), after.model(), [&](const std::string& name) { return index.has(name); });
    if (!pieces) return {};
    Origins origins = origins_of(pieces->before);
    Runtime runtime(goal_.job.runtime);
    const Captures captures = capture_values(
        runtime, before.rewriter(),
        {.wanted = origins.values(), .inputs = context_.fixed_inputs.value(), .memory = goal_.job.memory});

    const Path folder = goal_.request.has("reproducer") ? real_folder(goal_.request.path("reproducer"))
                                                        : make_temporary_folder("onnxsmith-reproducer-");
    StagedFolder staging(folder, {.writer = reproducer_writer,
                                  .publishing = {goal_.job.overwrite},
                                  .is_own = is_reproducer_file,
                                  .replaces_own = true});
    const Path staged = staging.path();
    write_into_folder(pieces->before.model, staged / "before.onnx", {});
    write_into_folder(pieces->after.model, staged / "after.onnx", {});
    write_trials(origins.trials(captures), origins, staged);
    staging.publish();
    return folder;
  }

 private:
  OptimizeResult attempt(Goal goal, size_t edits, const std::string& name) const {
    Context context = context_;
    context.most_edits = edits;
    if (goal.request.flag("require_fused")) goal.request.add("require_fused", "false");
    goal.job.output = scratch_.path(name + ".onnx");
    goal.job.overwrite = true;
    goal.job.progress = with_prefix(goal_.job.progress, "finding the fault");
    return optimize_once(goal, context);
  }

  Path written(size_t edits, const std::string& name) const {
    Goal unchecked = goal_;
    unchecked.job.verify = unchecked.job.require_verified = false;
    return attempt(unchecked, edits, name).output;
  }

  Goal goal_;
  Context context_;
  Staging scratch_;
};

/// The result is taken to pass with `passing` edits.
Blame bisect(const Investigation& investigation, const OptimizeResult& failed, size_t passing) {
  for (size_t failing = failed.edits.size(); failing - passing > 1;) {
    const size_t middle = std::midpoint(passing, failing);
    (investigation.failure(middle) ? failing : passing) = middle;
  }
  Blame blame{failed.edits[passing], passing + 1, failed.edits.size()};
  // Lowering cannot be skipped, but some of its choices can.
  const bool is_optional = investigation.is_optional(blame.edit.rule);
  for (const std::string& rule :
       is_optional ? std::vector{blame.edit.rule} : Words(lowering_choices.begin(), lowering_choices.end())) {
    blame.is_only_fault = !investigation.failure(SIZE_MAX, rule);
    if (blame.is_only_fault || is_optional) blame.rule_to_disable = rule;
    if (blame.is_only_fault) break;
  }
  try {
    blame.reproducer = investigation.save_reproducer(passing);
  } catch (const InputError& error) {
    blame.why_no_reproducer = error.what();
  }
  return blame;
}

}  // namespace

void check_reproducer_folder(const Goal& goal) {
  const Job& job = goal.job;
  const Path reproducer = goal.request.path("reproducer");
  const Path folder = check_folder_destination(reproducer, {.overwrite = true},
                                               {job.input, job.output, job.inputs.data}, is_reproducer_file);
  check_writable(reproducer);
  if (job.overwrite || !fs::exists(folder)) return;
  for (const Path& file : fs::recursive_directory_iterator(folder)) {
    if (!fs::is_directory(file) && file.extension() != ".html" &&
        signature_of(file, reproducer_writer, file.lexically_relative(folder)) != Signature::Intact)
      throw FileError(file,
                      "is not known to be from an earlier reproducer; choose another folder, or pass --overwrite");
  }
}

std::optional<Blame> find_blame(const Goal& goal, const Context& context, const OptimizeResult& failed) {
  // Most faults show without converting and quantizing, and then the search is quicker and sharper.
  const bool is_lossy = failed.fp16 || failed.quantization;
  Goal exact = goal;
  if (is_lossy) {
    exact.precision = {};
    exact.quantize.reset();
  }
  if (const Investigation search(exact, context, failed.inputs);
      const auto also = is_lossy ? search.failure(SIZE_MAX) : failed) {
    if (also->edits.empty() || search.failure(0)) return std::nullopt;
    return bisect(search, *also, 0);
  }
  // Simplifying is cleared by now, and conversion relies on it.
  const Investigation search(goal, context, failed.inputs);
  if (failed.simplifying_edits == failed.edits.size() || search.failure(failed.simplifying_edits)) return std::nullopt;
  Blame blame = bisect(search, failed, failed.simplifying_edits);
  return blame.is_only_fault ? std::optional(blame) : std::nullopt;
}

}  // namespace onnxsmith
