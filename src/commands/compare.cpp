#include "commands/compare.h"

#include <algorithm>
#include <deque>

#include "analysis/statistics.h"
#include "base/error.h"
#include "base/staging.h"
#include "commands/inspect.h"
#include "execute/editable_model.h"
#include "execute/emulation.h"
#include "execute/loading.h"
#include "execute/random_draws.h"
#include "inputs/assumed_inputs.h"
#include "passes/surgery/joining.h"

namespace onnxsmith {
namespace {

/// A size that only one of the models fixes is fixed for both, and only inputs that both take are fed.
void align_inputs(Model& reference, const Model& candidate, const Job& job, const Path& other_path) {
  const Values& theirs = candidate.graph->inputs();
  for (const Value* input : theirs) {
    if (input->initializer || std::ranges::contains(reference.graph->inputs(), input->name, &Value::name)) continue;
    throw FileError(other_path,
                    text("it needs the input '{}', which {} does not have", input->name, job.input.string()));
  }
  Pins pins;
  bool shares_defaults = true;
  for (const Value* input : reference.graph->inputs()) {
    const auto other = std::ranges::find(theirs, input->name, &Value::name);
    if (other == theirs.end() && !input->initializer)
      throw FileError(other_path, text("it has no input '{}'", input->name));
    shares_defaults = shares_defaults && other != theirs.end();
    if (other == theirs.end() || !(*other)->facts.shape) continue;
    std::vector<std::string> sizes;
    for (const Dim dim : *(*other)->facts.shape) sizes.push_back(dim.is_constant() ? dim.to_string() : "?");
    pins.shapes.push_back(input->name + "=" + join(sizes, "x"));
  }
  if (!shares_defaults || reference.ir_version < 4 || candidate.ir_version < 4) reference.graph->freeze_defaults();
  try {
    pin_sizes(reference, pins);
  } catch (const InputError& error) {
    throw FileError(other_path, text("its inputs do not fit those of {} ({})", job.input.string(), error.what()));
  }
}

int64_t open_axes(const Model& model) {
  int64_t count = 0;
  for (const auto& [name, type, has_default] : inputs_of(*model.graph))
    count += std::ranges::count_if(type.shape.value_or(std::vector<DeclaredDim>{}),
                                   [](const DeclaredDim& dim) { return dim.size.value_or(-1) < 0; });
  return count;
}

/// A model, or parts joined into one in memory, and how to run it.
struct Contender {
  ModelFile file;
  Program program;
};

/// Without `scratch`, there is no program.
Contender load_contender(const Path& path, const Path& scratch = {}) {
  const Path wiring = parts_file_at(path);
  if (wiring.empty()) {
    Contender single{load_model(path)};
    if (!scratch.empty()) single.program = runnable_file(single.file, path, scratch);
    return single;
  }
  const Parts parts = read_parts(wiring);
  std::deque<ModelFile> files;
  std::vector<Model*> models;
  std::vector<Path> runnable;
  uint32_t draws = 0;
  for (const Parts::Part& part : parts.parts) {
    const Path stored = wiring.parent_path() / part.file;
    ModelFile& file = files.emplace_back(load_model(stored));
    models.push_back(&file.model);
    draws = number_draws(file.model, draws);
    if (!scratch.empty())
      runnable.push_back(runnable_file(file, stored, Path(scratch) += std::to_string(files.size())));
  }
  return {{about_file(wiring, [&] { return join_parts(parts, models); })}, {runnable, parts.outputs}};
}

/// Shows the input set on which the models differ most.
LayerComparison compare_by_layer(const Job& job, const Path& other_path, InputSource inputs,
                                 const Verification& verification, Runtime& runtime) {
  EditableModel reference(load_contender(job.input).file);
  EditableModel candidate(load_contender(other_path).file);
  const auto capture = [&](EditableModel& model, const Path& path, const Values& wanted, size_t set) {
    const Captures captures =
        capture_values(runtime, model.rewriter(), {wanted, inputs, {}, &model == &candidate, job.memory, job.progress});
    if (captures.runs.empty()) throw FileError(path, "its layers cannot be compared: " + captures.failure.text);
    return captures.runs[std::min(set, captures.runs.size() - 1)];
  };
  reference.open();
  candidate.open();
  inputs.given = {verification.worst_set < inputs.given.size()
                      ? inputs.given[verification.worst_set]
                      : capture(reference, job.input, {}, verification.worst_set).sample};
  inputs.adds_synthetic = false;
  const Capture wanted = capture(reference, job.input, layer_values(reference.model()), 0);
  const Capture got = capture(candidate, other_path, layer_values(candidate.model()), 0);
  return compare_layers(reference.model(), wanted, candidate.model(), got, verification.tolerance);
}

void note_assumptions(const Assumptions& assumed, const Path& path, const InputSource& inputs, Comparison& result) {
  for (const std::string& line : assumed.describe()) {
    if (!std::ranges::contains(result.assumptions, line)) result.assumptions.push_back(line);
  }
  for (const Sample& sample : inputs.given) {
    for (const std::string& broken : violations(sample, inputs.profile, assumed))
      result.violations.push_back(text("{} breaks what {} assumes: {}", sample.origin, path.string(), broken));
  }
}

}  // namespace

Comparison compare(const Job& job, const Path& other_path, bool by_layer) {
  const Staging scratch(std::filesystem::temp_directory_path() / "onnxsmith-compare");
  auto [reference, reference_program] = load_contender(job.input, scratch.path("reference"));
  auto [candidate, candidate_program] = load_contender(other_path, scratch.path("candidate"));
  Runtime runtime(job.runtime);
  VerificationPlan plan{reference_program, candidate_program};
  const Inference candidate_facts(candidate.model);
  Model& model = reference.model;
  const Assumptions own = about_file(job.input, [&] { return assumptions_of(model); });
  const Assumptions assumed = about_file(other_path, [&] { return assumptions_of(candidate.model); });
  about_file(job.input, [&] { pin_sizes(model, job.pins); });
  const auto open_before = open_axes(model);
  align_inputs(model, candidate.model, job, other_path);
  Inference inference(model);
  check_pins(job.input, job.pins, inference);
  const bool is_converted = has_16_bit_floats(model) != has_16_bit_floats(candidate.model);
  plan.precisions = is_converted ? Precisions::Different : Precisions::Same;
  plan.rounds_to_16_bits = true;
  plan.unread = own.unread;
  plan.unread.append_range(assumed.unread);
  const double explained = std::max(
      {tolerance_for(model), tolerance_for(candidate.model), has_16_bit_floats(candidate.model) ? fp16_tolerance : 0});
  plan.tolerance = job.tolerance.value_or(explained);
  plan.allows_for_noise = !job.tolerance;
  plan.memory = job.memory;
  plan.progress = job.progress;
  InputRequest wanted = job.inputs;
  // The candidate may have fixed sizes that the reference leaves open.
  wanted.is_pinned = wanted.is_pinned || open_axes(model) < open_before;
  if (wanted.also != InputRequest::Also::Nothing && plan.tolerance >= fp16_tolerance)
    wanted.also = InputRequest::Also::Resized;
  const uint64_t weight_bytes = take_statistics(model).weight_bytes;
  plan.inputs = resolve_inputs(wanted, profile_simplified(model, inference, runtime), weight_bytes);
  // Samples are the original's, and nobody has promised anything of them.
  const auto breaks = [&](const Sample& sample) { return !violations(sample, plan.inputs.profile, assumed).empty(); };
  if (wanted.data.empty()) std::erase_if(plan.inputs.given, breaks);
  obey(plan.inputs.profile, assumed);
  Comparison result;
  note_assumptions(own, job.input, plan.inputs, result);
  note_assumptions(assumed, other_path, plan.inputs, result);

  const SizeSets sets = size_sets_of(job.pins);
  cover_size_sets(plan.inputs, sets.empty() && wanted.data.empty() ? SizeSets(plan.inputs.profile.size_sets) : sets);
  Verification& verification = result.verification = verify(runtime, plan);
  verification.warnings.append_range(plan.inputs.warnings);
  verification.warnings.insert_range(verification.warnings.begin(), result.violations);
  if (const Verdict verdict = verification.verdict(); verdict.is_unchecked())
    throw FileError(job.input, verdict.reason);
  // A candidate that does not run has no layers to show.
  if (by_layer && !verification.outputs.empty())
    result.layers = compare_by_layer(job, other_path, plan.inputs, verification, runtime);
  return result;
}

}  // namespace onnxsmith
