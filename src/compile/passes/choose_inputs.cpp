#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "compile/compilation.h"
#include "execute/decoder_inputs.h"
#include "execute/generation.h"
#include "execute/loading.h"
#include "inputs/assumed_inputs.h"
#include "inputs/work_budget.h"

namespace onnxsmith {
namespace {

/// A text alone would leave a decoder's cache unchecked, and without any data a decoder can write its own.
void add_decoder_inputs(Compilation& work) {
  const Plan& plan = work.plan;
  InputSource& inputs = work.state.result.inputs;
  const bool is_decoder = !plan.job.inputs.built && continues_text(inputs.profile);
  if (plan.quantize && plan.quantize->has_data && !plan.request.has("data") && !plan.context.source) {
    if (!is_decoder || logit_outputs(*work.model.graph).empty())
      refuse("the calibrated method needs real inputs; give them with --data");
    inputs.calibration = samples_of_text(generate_text(work.runtime, plan.job.input, inputs.profile,
                                                       plan.job.inputs.processor, plan.job.memory, plan.job.progress),
                                         inputs.profile);
  }
  if (!is_decoder || !inputs.provenance.is_text() || !takes_cache(inputs.profile) || !plan.job.verify) return;
  if (const auto& step = inputs.step =
          step_after(inputs.given.back(), work.runtime, plan.job.input, inputs.profile, plan.job.memory)) {
    inputs.given.push_back(*step);
    inputs.calibration.push_back(*step);
  }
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
    if (wanted.data.empty()) return;
    if (holds_tensors(wanted.data)) read_data_sets(wanted.data);
    inputs.origin = InputSource::Origin::Real;
    return;
  }
  inputs =
      resolve_inputs(plan.job.inputs, profile_inputs(work.model, work.inference), state.result.before.weight_bytes);
  state.result.warnings.append_range(inputs.warnings);
  if (plan.padding != Padding::Any) inputs.profile.promise = strictest(state.lowering.promise, state.recorded.promise);
  add_decoder_inputs(work);
  work.ties.allows = [all = std::array{inputs.given, inputs.calibration, inputs.measured}](const AxisTie& tie) {
    return std::ranges::all_of(all | std::views::join,
                               [&](const Sample& sample) { return satisfies(sample.feeds, tie); });
  };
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
