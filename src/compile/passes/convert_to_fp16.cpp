#include <algorithm>

#include <ranges>
#include "base/text.h"
#include "compile/compilation.h"
#include "compile/layer_ranking.h"
#include "ops/traits.h"
#include "passes/precision/fp32_region.h"
#include "verify/check.h"

namespace onnxsmith {
namespace {

/// The nodes and inputs that conversion may round, in their order, by names that are the same in every copy.
std::vector<std::pair<std::string, const Value*>> layers_of(const Compilation& work) {
  std::vector<std::pair<std::string, const Value*>> layers;
  std::map<std::string, int> seen;
  const auto add = [&](const std::string& name, const Value* value) {
    const int count = ++seen[name];
    layers.emplace_back(count == 1 ? name : text("{} ({})", name, count), value);
  };
  // A package's runtime has one type for all that it feeds.
  for (const Value* input : work.plan.context.source ? Values{} : work.model.graph->inputs()) {
    if (input->type() == ElementType::Float) add(text("input '{}'", input->name), input);
  }
  for_each_node(*work.model.graph, [&](const Node& node) {
    const auto result = std::ranges::find_if(node.outputs(), std::identity{});
    const auto is_fp32 = [](const Value* value) { return value && value->type() == ElementType::Float; };
    if (result != node.outputs().end() && (is_fp32(*result) || std::ranges::any_of(node.inputs(), is_fp32)))
      add(node.describe(), *result);
  });
  return layers;
}

/// It only moves or measures data, and no weights, whose rounding would be an error of its own.
bool is_exact(const Value* value) {
  const Node* node = value->producer();
  return node && (only_moves_data(*node) || node->is_any({"Shape", "Size", "ConstantOfShape"})) &&
         !node->input(0)->constant();
}

/// What only moves a raised value would round it after all, so it is raised too.
std::unordered_set<const Value*> raised_values(const Compilation& work) {
  std::unordered_set<const Value*> raised;
  const auto is_raised = [&](const Value* input) {
    return input && input->type() == ElementType::Float && raised.contains(input);
  };
  for (const auto& [name, value] : layers_of(work)) {
    const bool follows = is_exact(value) && std::ranges::any_of(value->producer()->inputs(), is_raised);
    if (!follows && !work.state.raised.to_fp32.contains(name)) continue;
    raised.insert(value);
    if (value->producer()) raised.insert_range(value->producer()->outputs() | std::views::filter(std::identity{}));
  }
  return raised;
}

Fp16Options options_for(const Compilation& work) {
  using enum Fp16Options::Inputs;
  // A built model is fed by its own processor, whose scale is known.
  const auto inputs = work.plan.context.source ? Known : (work.state.result.inputs.is_real() ? Measured : AnyScale);
  Fp16Options options{work.plan.request.flag("keep_io_types"), work.state.forced, inputs};
  options.type = work.plan.precision.float_type();
  // As onnxruntime-genai's builder has it.
  if (work.plan.precision.is_bf16()) options.fp32_outputs = {"logits"};
  if (!work.state.raised.to_fp32.empty()) options.raised = raised_values(work);
  return options;
}

void convert(Compilation& work) {
  Compilation::State& state = work.state;
  if (!state.lowering.is_for_fp16) return;
  const Fp16Options options = options_for(work);
  state.result.fp16 = {narrow(work.rewriter, work.plan.target, options, work.ranges),
                       work.plan.measures_ranges() && work.ranges.failure.empty()};
  Fp16Report& report = state.result.fp16->report;
  report.rescaled = state.rescaled;
  for (const std::string& where : report.unmeasured)
    work.warn(
        text("a branch of the {} never ran, so its ranges are unknown and it stays in fp32; give inputs that take it "
             "with --data",
             where));
  work.simplify();
  // Some kernels exist in fp16 only, and their node may have stayed in fp32.
  work.expand_unsupported();
  if (!options.raised.empty() &&
      !take_statistics(work.model).weight_bytes_by_type.contains(std::string(name_of(options.type))))
    work.warn(text("no weight is in {}", name_of(work.plan.precision.compute)));
}

double weights_of(const Value* value) {
  int64_t count = 0;
  for (const Value* input : value->producer() ? value->producer()->inputs() : Values{})
    count += input && input->constant() ? input->constant()->count() : 0;
  return static_cast<double>(count);
}

/// With much more than a fifth of its weights in fp32, or than a few layers, a result is not what was asked for.
std::vector<LayerEffect> suspects(const Compilation& before, const Compilation& failed) {
  constexpr double one_rounding = 0x1p-11;
  std::vector<LayerEffect> layers;
  const auto& done = failed.state.result.fp16;
  if (!done || (!done->is_measured && !failed.plan.precision.is_bf16())) return layers;
  const auto share = before.plan.request.real("max_fp32");
  const double allowance =
      std::max(1.0, share.value_or(0.2) * static_cast<double>(take_statistics(before.model).parameters));
  const Fp16Options options = options_for(before);
  const Fp32Region region(before.model, before.plan.target, options, before.ranges);
  double left = 1;
  for (const auto& [name, value] : layers_of(before)) {
    const Node* node = value->producer();
    const double loss = before.ranges.losses.contains(node) ? before.ranges.losses.at(node) : 0;
    const double cost = std::min(weights_of(value) / allowance, share ? HUGE_VAL : 0.24);
    if (failed.state.raised.to_fp32.contains(name)) {
      left -= cost;
    } else if (!is_exact(value) && !(node ? region.why_kept(*node) : region.why_exact(*value))) {
      layers.push_back({name, std::pow(std::clamp(loss, one_rounding, 1.0), 2), cost});
    }
  }
  for (LayerEffect& each : layers) each.cost /= std::max(left, 1e-9);
  return layers;
}

Runnable with_only(const Compilation& before, const Compilation& /*failed*/, const std::set<std::string>& rounded) {
  Compilation trial(before);
  for (const auto& [name, value] : layers_of(trial)) {
    if (!rounded.contains(name) && !is_exact(value)) trial.state.raised.to_fp32.insert(name);
  }
  convert(trial);
  return {trial.runtime, std::move(trial.model), {.rounds_to_16_bits = true}, trial.plan.job.memory};
}

double excess(const Compilation& failed, const Runs& exact, Runs got) {
  const Outcome outcome = compare_runs(exact, std::move(got), Precisions::Different);
  double most = 0;
  for (const CheckedOutput& output : failed.state.result.verification.outputs) {
    const Difference* off = outcome.of(output.difference.output);
    if (off && output.verdict.differs()) most = std::max(most, excess_of(*off, output.tolerance));
  }
  return most;
}

bool raise(Compilation& next, const Compilation& /*failed*/, const Words& worst) {
  next.state.raised.to_fp32.insert_range(worst);
  return true;
}

constexpr Approximation rounding{suspects, with_only, excess, raise};

}  // namespace

extern const Pass convert_to_fp16_pass{
    .name = "convert-to-fp16",
    .summary = "convert all that does not need fp32",
    .applies = [](const Plan& plan, const Model&) { return plan.precision.is_fp16(); },
    .run = convert,
    .approximation = &rounding};

extern const Pass convert_to_bf16_pass{
    .name = "convert-to-bf16",
    .summary = "convert all that does not need fp32",
    .applies = [](const Plan& plan, const Model&) { return plan.precision.is_bf16(); },
    .run = convert,
    .approximation = &rounding};

}  // namespace onnxsmith
