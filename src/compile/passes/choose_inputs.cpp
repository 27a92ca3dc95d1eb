#include <algorithm>

#include "compile/compilation.h"
#include "execute/loading.h"
#include "inputs/assumed_inputs.h"
#include "inputs/work_budget.h"

namespace onnxsmith {
namespace {

/// Checking takes several runs and holds the outputs, so it gets the last few sets only. Calibration gets the others,
/// or all when there are too few to spare any.
std::vector<Sample> split_off_calibration(std::vector<Sample>& given) {
  constexpr size_t most_checked = 4;
  const std::vector<Sample> all = given;
  given.erase(given.begin(), given.end() - static_cast<ptrdiff_t>(std::min(given.size(), most_checked)));
  return {all.begin(), all.end() - static_cast<ptrdiff_t>(all.size() >= 4 * most_checked ? most_checked : 0)};
}

/// A simplified model shows more of what its inputs must be like, and fusing needs to know what they allow.
void choose_inputs(Compilation& work) {
  const Plan& plan = work.plan;
  Compilation::State& state = work.state;
  state.result.simplifying_edits = work.rewriter.log().size();
  state.constraints_profiled = work.inference.relations().constraints().size();
  check_pins(plan.job.input, plan.job.pins, work.inference);
  plan.job.progress("optimizing", 0.7);
  InputSource& inputs = state.result.inputs;
  if (!plan.runs_model()) {
    // Data that cannot be read is an error even where nothing needs it.
    const InputRequest& wanted = plan.job.inputs;
    if (!wanted.data.empty() && !read_data_sets(wanted.data, wanted.pixels).empty())
      inputs.origin = InputSource::Origin::Real;
    return;
  }
  inputs =
      resolve_inputs(plan.job.inputs, profile_inputs(work.model, work.inference), state.result.before.weight_bytes);
  state.result.warnings.append_range(inputs.warnings);
  if (plan.padding != Padding::Any) inputs.profile.promise = strictest(state.lowering.promise, state.recorded.promise);
  work.ties.allows = [given = inputs.given](const AxisTie& tie) {
    return std::ranges::all_of(given, [&](const Sample& sample) { return satisfies(sample.feeds, tie); });
  };
  if (plan.quantize) state.calibration_samples = split_off_calibration(inputs.given);
  if (plan.job.inputs.data.empty() && !plan.job.inputs.built && state.size_sets.empty() &&
      inputs.profile.size_sets.empty()) {
    for (Sample& sample : inputs.given) crop_to_budget(sample, inputs.profile);
  }
  cover_size_sets(inputs, state.size_sets);
}

}  // namespace

extern const Pass choose_inputs_pass{.name = "choose-inputs",
                                     .summary = "find or generate the inputs to measure and check on",
                                     .applies = always,
                                     .run = choose_inputs,
                                     .takes_any_model = true};

}  // namespace onnxsmith
