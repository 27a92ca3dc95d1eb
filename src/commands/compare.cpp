#include "commands/compare.h"

#include <algorithm>
#include <deque>

#include "analysis/statistics.h"
#include "base/error.h"
#include "base/staging.h"
#include "execute/editable_model.h"
#include "execute/emulation.h"
#include "execute/loading.h"
#include "execute/random_draws.h"
#include "inputs/assumed_inputs.h"
#include "passes/surgery/joining.h"

namespace onnxsmith {
namespace {

/// A size that only one of the models fixes is fixed for both, and only inputs that both take are fed.
void align_inputs(Model& reference, const Model& candidate, const CompareOptions& options) {
  const Values& theirs = candidate.graph->inputs();
  for (const Value* input : theirs) {
    if (input->initializer || std::ranges::contains(reference.graph->inputs(), input->name, &Value::name)) continue;
    throw FileError(options.candidate,
                    text("it needs the input '{}', which {} does not have", input->name, options.reference.string()));
  }
  Pins pins;
  bool shares_defaults = true;
  for (const Value* input : reference.graph->inputs()) {
    const auto other = std::ranges::find(theirs, input->name, &Value::name);
    if (other == theirs.end() && !input->initializer)
      throw FileError(options.candidate, text("it has no input '{}'", input->name));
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
    throw FileError(options.candidate,
                    text("its inputs do not fit those of {} ({})", options.reference.string(), error.what()));
  }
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
LayerComparison compare_by_layer(const CompareOptions& options, InputSource inputs, const Verification& verification,
                                 Runtime& runtime) {
  EditableModel reference(load_contender(options.reference).file);
  EditableModel candidate(load_contender(options.candidate).file);
  const auto capture = [&](EditableModel& model, const Path& path, const Values& wanted, size_t set) {
    const Captures captures = capture_values(
        runtime, model.rewriter(), {wanted, inputs, {}, &model == &candidate, options.memory, options.progress});
    if (captures.runs.empty()) throw FileError(path, "its layers cannot be compared: " + captures.failure.text);
    return captures.runs[std::min(set, captures.runs.size() - 1)];
  };
  reference.open();
  candidate.open();
  inputs.given = {inputs.given.empty() ? capture(reference, options.reference, {}, verification.worst_set).sample
                                       : inputs.given.at(verification.worst_set)};
  const Capture wanted = capture(reference, options.reference, layer_values(reference.model()), 0);
  const Capture got = capture(candidate, options.candidate, layer_values(candidate.model()), 0);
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

Comparison compare(const CompareOptions& options) {
  const Staging scratch(std::filesystem::temp_directory_path() / "onnxsmith-compare");
  auto [reference, reference_program] = load_contender(options.reference, scratch.path("reference"));
  auto [candidate, candidate_program] = load_contender(options.candidate, scratch.path("candidate"));
  const auto data_sets = options.data.empty() ? std::vector<DataSet>{} : read_data_sets(options.data, options.pixels);
  Runtime runtime(options.runtime);
  VerificationPlan plan{reference_program, candidate_program};
  const Inference candidate_facts(candidate.model);
  Model& model = reference.model;
  const Assumptions own = about_file(options.reference, [&] { return assumptions_of(model); });
  const Assumptions assumed = about_file(options.candidate, [&] { return assumptions_of(candidate.model); });
  about_file(options.reference, [&] { pin_sizes(model, options.pins); });
  align_inputs(model, candidate.model, options);
  Inference inference(model);
  check_pins(options.reference, options.pins, inference);
  const bool is_converted = has_16_bit_floats(model) != has_16_bit_floats(candidate.model);
  plan.precisions = is_converted ? Precisions::Different : Precisions::Same;
  plan.rounds_to_16_bits = true;
  const double explained = std::max(
      {tolerance_for(model), tolerance_for(candidate.model), has_16_bit_floats(candidate.model) ? fp16_tolerance : 0});
  plan.tolerance = options.tolerance.value_or(explained);
  plan.allows_for_noise = !options.tolerance;
  plan.memory = options.memory;
  plan.progress = options.progress;
  plan.inputs.synthetic_sets = sets_worth_running(take_statistics(model).weight_bytes);
  plan.inputs.profile = profile_simplified(model, inference, runtime);
  obey(plan.inputs.profile, assumed);
  for (const DataSet& set : data_sets) plan.inputs.given.push_back(bind_data_set(set, plan.inputs.profile));
  Comparison result;
  note_assumptions(own, options.reference, plan.inputs, result);
  note_assumptions(assumed, options.candidate, plan.inputs, result);

  const SizeSets sets = size_sets_of(options.pins);
  cover_size_sets(plan.inputs, sets.empty() && data_sets.empty() ? SizeSets(plan.inputs.profile.size_sets) : sets);
  Verification& verification = result.verification = verify(runtime, plan);
  verification.warnings.insert_range(verification.warnings.begin(), result.violations);
  if (const Verdict verdict = verification.verdict(); verdict.is_unchecked())
    throw FileError(options.reference, verdict.reason);
  // A candidate that does not run has no layers to show.
  if (options.by_layer && !verification.outputs.empty())
    result.layers = compare_by_layer(options, plan.inputs, verification, runtime);
  return result;
}

}  // namespace onnxsmith
