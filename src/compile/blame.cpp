#include "compile/blame.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/error.h"
#include "base/signature.h"
#include "base/system.h"
#include "compile/replay.h"
#include "execute/loading.h"
#include "io/model_writer.h"
#include "passes/surgery/difference.h"
#include "passes/surgery/lookup.h"
#include "publish/staged_folder.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr const char* reproducer_writer = "reproducer";

bool is_reproducer_file(const std::string& name) {
  return name.starts_with("before.onnx") || name.starts_with("after.onnx") || name.starts_with("test_data_set_");
}

class Investigation {
 public:
  Investigation(OptimizeOptions options, const Optimizer& optimize)
      : options_(std::move(options)), optimize_(optimize), scratch_(options_.output) {}

  /// A run that cannot be made, or checked, shows no fault.
  std::optional<OptimizeResult> failure(size_t edits, const std::string& disabled = "") const {
    try {
      OptimizeOptions probe = probe_options(edits, "probe");
      if (!disabled.empty()) probe.disabled_rules.push_back(disabled);
      OptimizeResult result = optimize_(probe);
      return result.verification.verdict().cause == Verdict::Cause::Mismatch ? std::optional(std::move(result))
                                                                             : std::nullopt;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// The nodes around the edit as two models, and the tensors that they get in the whole.
  Path save_reproducer(size_t edits_before) const {
    EditableModel before(written(edits_before, "before"));
    EditableModel after(written(edits_before + 1, "after"));
    EditableModel original(options_.source ? ModelFile{options_.source->build()} : load_model(options_.input));
    for (EditableModel* each : {&before, &after, &original}) each->open();
    // Names that were made up for new tensors may shift from one run to the next.
    const TensorIndex index(original.model());
    auto pieces =
        cut_out_difference(before.model(), after.model(), [&](const std::string& name) { return index.has(name); });
    if (!pieces) return {};
    Origins origins = origins_of(pieces->before);
    Runtime runtime(options_.runtime);
    const Captures captures = capture_values(
        runtime, before.rewriter(),
        {.wanted = origins.values(), .inputs = options_.fixed_inputs.value(), .memory = options_.memory});

    const Path folder = reproducer_folder();
    StagedFolder staging(folder, {.writer = reproducer_writer,
                                  .publishing = {options_.overwrite},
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
  OptimizeOptions probe_options(size_t edits, const std::string& name) const {
    OptimizeOptions probe = options_;
    probe.output = scratch_.path(name + ".onnx");
    probe.overwrite = true;
    probe.require_fused = false;
    probe.most_edits = edits;
    probe.progress = [this](std::string_view stage, double done) {
      options_.progress(text("finding the fault: {}", stage), done);
    };
    return probe;
  }

  Path written(size_t edits, const std::string& name) const {
    OptimizeOptions probe = probe_options(edits, name);
    probe.verify = probe.require_verified = false;
    probe.loss_limit = {};
    return optimize_(probe).output;
  }

  Path reproducer_folder() const {
    if (!options_.reproducer.empty()) return real_folder(options_.reproducer);
    return make_temporary_folder("onnxsmith-reproducer-");
  }

  OptimizeOptions options_;
  const Optimizer& optimize_;
  Staging scratch_;
};

/// The result is taken to pass with `passing` edits.
Blame bisect(const Investigation& investigation, const OptimizeOptions& options, const OptimizeResult& failed,
             size_t passing) {
  for (size_t failing = failed.edits.size(); failing - passing > 1;) {
    const size_t middle = std::midpoint(passing, failing);
    (investigation.failure(middle) ? failing : passing) = middle;
  }
  Blame blame{failed.edits[passing], passing + 1, failed.edits.size()};
  // Lowering cannot be skipped, but some of its choices can.
  const bool is_optional = std::ranges::contains(optional_rules(options), blame.edit.rule);
  for (const std::string& rule : is_optional ? std::vector{blame.edit.rule} : lowering_choices()) {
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

void check_reproducer_folder(const OptimizeOptions& options) {
  JobOptions job = options;
  job.overwrite = true;
  const Path folder = check_folder_destination(options.reproducer, job, {options.input, options.output, options.data},
                                               is_reproducer_file);
  check_writable(options.reproducer);
  if (options.overwrite || !fs::exists(folder)) return;
  for (const Path& file : fs::recursive_directory_iterator(folder)) {
    if (!fs::is_directory(file) && file.extension() != ".html" &&
        signature_of(file, reproducer_writer, file.lexically_relative(folder)) != Signature::Intact)
      throw FileError(file,
                      "is not known to be from an earlier reproducer; choose another folder, or pass --overwrite");
  }
}

std::optional<Blame> find_blame(const OptimizeOptions& options, const OptimizeResult& failed,
                                const Optimizer& optimize) {
  OptimizeOptions same = options;
  same.fixed_inputs = failed.checked_on;
  // Most faults show without converting and quantizing, and then the search is quicker and sharper.
  const bool is_lossy = failed.half || failed.quantization;
  OptimizeOptions exact = same;
  if (is_lossy) {
    exact.transform.precision = Precision::AsInput;
    exact.transform.quantize.reset();
    exact.loss_limit = {};
  }
  if (const Investigation search(exact, optimize); const auto also = is_lossy ? search.failure(SIZE_MAX) : failed) {
    if (also->edits.empty() || search.failure(0)) return std::nullopt;
    return bisect(search, options, *also, 0);
  }
  // Simplifying is cleared by now, and conversion relies on it.
  const Investigation search(same, optimize);
  if (failed.simplifying_edits == failed.edits.size() || search.failure(failed.simplifying_edits)) return std::nullopt;
  Blame blame = bisect(search, options, failed, failed.simplifying_edits);
  return blame.is_only_fault ? std::optional(blame) : std::nullopt;
}

std::string describe(const Blame& blame) {
  const Edit& edit = blame.edit;
  std::string message = text("\nThe fault comes with edit {} of {}: the rule '{}' at the {} ({} -> {}).", blame.number,
                             blame.edits, edit.rule, edit.where, list_text(edit.removed_names), kinds_text(edit.added));
  if (!blame.rule_to_disable.empty())
    message += text("\n--disable {} avoids it{}.", blame.rule_to_disable,
                    blame.is_only_fault ? "" : ", but another fault then remains");
  if (!blame.why_no_reproducer.empty()) message += "\nNo reproducer could be saved: " + blame.why_no_reproducer;
  if (blame.reproducer.empty()) return message;
  return message + text("\nTo see it in a small model: onnxsmith compare {0}/before.onnx {0}/after.onnx --data {0}",
                        blame.reproducer.string());
}

}  // namespace onnxsmith
