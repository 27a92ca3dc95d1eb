#include "compile/figures.h"

#include "assess/sentence_folder.h"
#include "base/error.h"
#include "execute/emulation.h"
#include "execute/loading.h"
#include "passes/expand/experts.h"
#include "passes/lower/pack_experts.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// Loading both models once more would take about as long as the check, for a figure on made-up sizes.
constexpr uint64_t largest_timed_unasked = uint64_t{1} << 30U;

uint64_t bytes_of(const Path& model, const std::vector<Path>& data_files) {
  return std::ranges::fold_left(data_files, fs::file_size(model),
                                [](uint64_t sum, const Path& file) { return sum + fs::file_size(file); });
}

std::optional<Summary> pooling_for(const InputSource& inputs) {
  const auto files = processor_files(inputs.provenance.processor);
  try {
    return files.contains("modules.json") ? std::optional(pooling_beside(files.at("modules.json"))) : std::nullopt;
  } catch (const InputError&) {
    return Summary{Summary::Kind::Mean};
  }
}

}  // namespace

Venue venue_for(const Goal& goal, Runtime& runtime, bool has_16_bit_floats) {
  Venue venue{.memory = goal.job.memory, .progress = goal.job.progress};
  const std::string provider(goal.target.provider);
  const bool is_there = goal.job.verify && runtime.has_provider(provider);
  const ProviderState state = is_there ? runtime.try_provider(provider) : ProviderState{"it is not installed"};
  if (!goal.job.verify) {
    venue.why_untimed = "--no-verify was given";
  } else if (state.failure.empty() && state.computes && !state.is_simulated) {
    venue.setting.provider = provider;
  } else if (!provider.empty() || goal.target.chip) {
    venue.setting = {.level = Session::Level::Basic, .rounds_to_16_bits = has_16_bit_floats};
    venue.why_untimed =
        text("target {} {} here", goal.target.name, state.is_simulated ? "is only simulated" : "cannot run");
  }
  return venue;
}

Assessment assess_result(Compilation& work, const StagedModel& staged, bool has_passed) {
  const Plan& plan = work.plan;
  const OptimizeResult& result = work.state.result;
  const auto& source = plan.context.source;
  InputSource inputs = result.inputs;
  // An exact result loses nothing that more inputs could show.
  constexpr size_t enough = 4;
  if (!result.fp16 && !result.quantization) inputs.measured.resize(std::min(inputs.measured.size(), enough));
  Assessment found;
  const bool has_run =
      has_passed && plan.job.verify && !result.verification.outputs.empty() && !plan.context.fixed_inputs;
  AssessmentPlan trial{
      .venue = venue_for(plan, work.runtime, has_16_bit_floats(work.model)),
      .clues = {logit_outputs(*work.model.graph), pooling_for(inputs), plan.request.word("measure_as")},
      // The vendor's compiler is still to convert the model.
      .judging = {!plan.context.is_stage && !plan.target.chip, plan.quantize && plan.quantize->has_data}};
  std::string& why_untimed = trial.venue.why_untimed;
  if (why_untimed.empty() && !has_run) why_untimed = "the check did not run to its end";
  if (why_untimed.empty() && std::ranges::any_of(*work.model.graph, is_packed_mixture) &&
      RuntimeVersion::parse(work.runtime.version()).minor < first_runtime_for_experts)
    why_untimed = text("its kernel for experts needs ONNX Runtime 1.{}, and the one here is {}",
                       first_runtime_for_experts, work.runtime.version());
  if (why_untimed.empty() && inputs.measured.empty() && result.before.weight_bytes > largest_timed_unasked)
    why_untimed = "a model of this size is timed only on --data";
  if (has_run && (why_untimed.empty() || !inputs.measured.empty())) {
    if (!source) {
      ModelFile original = load_model(plan.job.input);
      trial.reference = runnable_file(original, plan.job.input, staged.scratch_path("timed original"));
    } else if (why_untimed.empty() && result.before.weight_bytes <= largest_timed_unasked) {
      Model original = source->spelled_out();
      trial.reference = runnable_copy(original, staged.scratch_path("timed original"));
    } else {
      trial.reference.build = [&] { return source->spelled_out(); };
    }
    trial.candidate = runnable_file(work.model, staged.path(), staged.scratch_path("timed result"));
    found = assess(work.runtime, trial, inputs);
  } else {
    found.speed.note = why_untimed;
    if (!inputs.measured.empty()) found.why_no_quality = why_untimed;
  }
  found.bytes_before = source ? 0 : bytes_of(plan.job.input, work.state.data_files);
  found.bytes_after =
      bytes_of(staged.path(), staged.has_data_file() ? std::vector{staged.data_path()} : std::vector<Path>{});
  return found;
}

}  // namespace onnxsmith
