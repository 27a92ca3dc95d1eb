#include "pipeline/compare.h"

#include <algorithm>

#include "analysis/statistics.h"
#include "base/error.h"
#include "base/staging.h"
#include "measure/emulation.h"
#include "pipeline/loading.h"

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

}  // namespace

Verification compare(const CompareOptions& options) {
  ModelFile reference = load_model(options.reference);
  ModelFile candidate = load_model(options.candidate);
  const auto data_sets = options.data.empty() ? std::vector<DataSet>{} : read_data_sets(options.data);
  Engine engine(options.runtime);
  const Staging scratch(std::filesystem::temp_directory_path() / "onnxsmith-compare");
  VerificationPlan plan{runnable_file(reference, options.reference, scratch.path("reference")),
                        runnable_file(candidate, options.candidate, scratch.path("candidate"))};

  const Inference candidate_facts(candidate.model);
  Model& model = reference.model;
  about_file(options.reference, [&] { pin_sizes(model, options.pins); });
  align_inputs(model, candidate.model, options);
  Inference inference(model);
  check_pins(options.reference, options.pins, inference);
  const bool is_converted = has_halves(model) != has_halves(candidate.model);
  plan.precisions = is_converted ? Precisions::Different : Precisions::Same;
  plan.rounds_halves = true;
  const double explained = std::max(
      {tolerance_for(model), tolerance_for(candidate.model), has_halves(candidate.model) ? half_tolerance : 0});
  plan.tolerance = options.tolerance.value_or(explained);
  plan.allows_for_noise = !options.tolerance;
  plan.memory = options.memory;
  plan.progress = options.progress;
  plan.inputs.made_up_sets = sets_worth_running(take_statistics(model).weight_bytes);
  plan.inputs.profile = profile_simplified(model, inference, engine);
  for (const DataSet& set : data_sets) plan.inputs.given.push_back(bind_data_set(set, plan.inputs.profile));

  Verification verification = verify(engine, plan);
  if (verification.verdict == Verification::Verdict::Unchecked) throw FileError(options.reference, verification.reason);
  return verification;
}

}  // namespace onnxsmith
