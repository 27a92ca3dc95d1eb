#include "compile/optimize.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "commands/diffusion_examples.h"
#include "compile/assumption_record.h"
#include "compile/blame.h"
#include "compile/delivery.h"
#include "compile/more_precise.h"
#include "compile/npu/compilation.h"
#include "compile/npu/preparation.h"
#include "compile/optimize_warnings.h"
#include "compile/samples.h"
#include "compile/staged_parts.h"
#include "execute/emulation.h"
#include "execute/loading.h"
#include "execute/measure_ranges.h"
#include "inputs/assumed_inputs.h"
#include "io/model_writer.h"
#include "ir/names.h"
#include "ops/schema.h"
#include "passes/surgery/interface.h"
#include "verify/rule_test.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

void settle_defaults(Model& model, bool freeze, std::vector<std::string>& warnings) {
  modernize_initializers(model);
  if (freeze) model.graph->freeze_defaults();
  const auto has_default = [](const Value* input) { return input->initializer != nullptr; };
  const auto count = std::ranges::count_if(model.graph->inputs(), has_default);
  if (count == 0) return;
  const std::string& first = (*std::ranges::find_if(model.graph->inputs(), has_default))->name;
  const std::string subject = count == 1 ? text("the initializer '{}' is also an input", first)
                                         : text("{} initializers, such as '{}', are also inputs", count, first);
  warnings.push_back(
      subject +
      ", which callers may override and so cannot be folded; pass --freeze-initializers to make them constants");
}

std::vector<DataSet> data_sets_of(const OptimizeOptions& options) {
  if (options.source) return options.source->inputs;
  return options.data.empty() ? options.sample_sets : read_data_sets(options.data, options.pixels);
}

/// Without `data`: the model's samples as they are, or else cropped and repeated to its sizes. Returns a warning.
std::string find_lifelike_inputs(OptimizeOptions& options) {
  const auto renamed = [&](const std::string& name) {
    return options.renamed_inputs.contains(name) ? options.renamed_inputs[name] : name;
  };
  if (const Path& part = options.pipeline_part; !part.empty()) {
    const Staging scratch(fs::temp_directory_path() / "onnxsmith-examples");
    const ModelFolder folder = scan_model_folder(part.parent_path());
    Runtime runtime(options.runtime);
    DiffusionExamples pipeline(folder, runtime, options.memory, scratch.path("model"));
    for (auto& [name, tensors] : pipeline.for_component(part.filename())) options.examples[renamed(name)] = tensors;
  }
  const Path folder = options.samples.empty() ? samples_beside(options.input) : options.samples;
  if (!fs::is_directory(folder)) return "";
  std::vector<DataSet> sets = read_data_sets(folder);
  for (DataSet& set : sets) {
    for (NamedTensor& each : set.tensors) each.name = renamed(each.name);
  }
  if (fit_model(sets, options.input, options.pins)) {
    options.sample_sets = std::move(sets);
    return "";
  }
  for (const DataSet& set : sets) {
    for (const NamedTensor& each : set.tensors) options.examples[each.name].push_back(each.tensor);
  }
  return fit_model(sets, options.input, {}) ? "" : "its samples do not fit its inputs, so some or all are made up";
}

/// What the check allows. `source_tolerance` is what rounding explains in the original.
VerificationPlan plan_check(const Model& model, double source_tolerance, const OptimizeOptions& options,
                            const OptimizeResult& result) {
  constexpr double approximation_tolerance = 2e-3;
  const Target& target = options.transform.lowering.target;
  const bool is_lossy = std::ranges::contains(result.edits, "approximate-gelu", &Edit::rule);
  // The check puts the float weights back.
  const double own_tolerance =
      result.quantization ? (has_16_bit_floats(model) ? fp16_tolerance : 0) : tolerance_for(model);
  VerificationPlan plan{
      .allows_for_noise = !options.tolerance && !result.half,
      .precisions = options.transform.precision == Precision::AsInput ? Precisions::Same : Precisions::Different,
      .rounds_to_16_bits = (result.half || target.computes_in_fp16) && has_16_bit_floats(model),
      .provider = std::string(target.provider),
      .loss_limit = options.loss_limit,
      .judges_by_parts = options.judges_by_parts,
      .memory = options.memory,
      .progress = options.progress};
  plan.tolerance =
      options.tolerance.value_or(std::max({source_tolerance, own_tolerance, is_lossy ? approximation_tolerance : 0,
                                           plan.rounds_to_16_bits ? fp16_tolerance : 0}));
  return plan;
}

/// Checking takes several runs and holds the outputs, so it gets the last few sets only. Calibration gets the others,
/// or all when there are too few to spare any.
std::vector<Sample> split_off_calibration(std::vector<Sample>& given) {
  constexpr size_t most_checked = 4;
  const std::vector<Sample> all = given;
  given.erase(given.begin(), given.end() - static_cast<ptrdiff_t>(std::min(given.size(), most_checked)));
  return {all.begin(), all.end() - static_cast<ptrdiff_t>(all.size() >= 4 * most_checked ? most_checked : 0)};
}

void check_outputs(const OptimizeOptions& options, const ModelFile& source) {
  if (!options.npu.cuts.empty()) {
    check_folder_destination(options.output, options, files_of(options, source), is_part_file);
    return;
  }
  check_destination(options.output, options, source);
  if (options.npu.compiles) check_destination(compiled_path_for(options.output), options, source);
}

OptimizeResult optimize_once(const OptimizeOptions& options) {
  ModelFile source = options.source ? ModelFile{options.source->build()} : load_model(options.input);
  Model& model = source.model;
  check_outputs(options, source);
  const auto data_sets = data_sets_of(options);
  Runtime runtime(options.runtime);
  const Target& target = options.transform.lowering.target;
  OptimizeResult result{options.input, options.output, {}, std::string(target.name), take_statistics(model)};

  options.progress("optimizing", 0);
  settle_defaults(model, options.freeze_initializers || options.npu.compiles, result.warnings);
  about_file(options.input, [&] {
    pin_sizes(model, options.pins);
    if (options.narrows_inputs) narrow_inputs(*model.graph);
  });
  Inference inference(model);
  check_pins(options.input, options.pins, inference);
  const double source_tolerance = tolerance_for(model);
  Rewriter rewriter(model, inference, {options.disabled_rules.begin(), options.disabled_rules.end()});
  if (options.most_edits != SIZE_MAX)
    rewriter.limit({options.most_edits, optional_rules(options) | std::ranges::to<decltype(EditLimit::rules)>()});
  UserRules user_rules(read_rule_files(options.rule_files, rule_names()),
                       rule_tester(runtime, rewriter, options.memory, options.tolerance));
  TransformOptions transform = options.transform;
  transform.size_sets = size_sets_of(options.pins);
  transform.extra_rules.append_range(user_rules.rules());
  if (options.has_real_inputs()) transform.half.inputs = Fp16Options::Inputs::Measured;
  // A built model is fed by its own processor, whose scale is known.
  if (options.source) transform.half.inputs = Fp16Options::Inputs::Known;
  for (const ForcedOperator& forced : options.forced) {
    if (options.is_meant_by(forced)) transform.half.forced.add(forced.type, model);
  }
  if (transform.quantize) transform.quantize->spares_raw_inputs = !options.source;
  transform.final_rules = user_rules.final_rules();
  Transformer transformer(rewriter, transform, evaluator_on(runtime));
  InputSource inputs{.synthetic_sets = sets_worth_running(result.before.weight_bytes)};
  size_t constraints_profiled = 0;
  // Fusing may ask more of the sizes than the original did.
  const auto current_inputs = [&]() -> const InputSource& {
    if (options.fixed_inputs) return *options.fixed_inputs;
    const auto constraints = std::span(inference.relations().constraints());
    add_constraints(inputs.profile, constraints.subspan(std::exchange(constraints_profiled, constraints.size())));
    return inputs;
  };
  const RangeMeter calibrate = [&] {
    return measure_ranges(runtime, rewriter, current_inputs(), options.memory, options.progress);
  };
  std::vector<Sample> calibration_samples;
  const LayerCalibrator calibrate_weights = [&](const std::vector<Layer>& layers) {
    return calibrate_layers(runtime, rewriter, layers, calibration_samples, options.memory, options.progress);
  };
  std::optional<NpuPreparation> npu;
  about_file(options.input, [&] {
    const Assumptions recorded = assumptions_of(model);
    trust_names(rewriter, [&](const std::string& name) {
      return options.source || (!transform.size_sets.empty() && transform.size_sets[0].contains(name));
    });
    if (target.chip) npu.emplace(rewriter, options);
    transformer.simplify();
    result.simplifying_edits = rewriter.log().size();
    check_pins(options.input, options.pins, inference);
    if (options.runs_model()) {
      inputs.profile = profile_inputs(model, inference);
      add_examples(inputs.profile, options.examples);
      if (transformer.promise().padding != Padding::Any)
        inputs.profile.promise = strictest(transformer.promise(), recorded.promise);
      for (const DataSet& set : data_sets) inputs.given.push_back(bind_data_set(set, inputs.profile));
      transformer.ties().allows = [given = inputs.given](const AxisTie& tie) {
        return std::ranges::all_of(given, [&](const Sample& sample) { return satisfies(sample.feeds, tie); });
      };
      if (options.transform.quantize) calibration_samples = split_off_calibration(inputs.given);
      cover_size_sets(inputs, transform.size_sets);
    }
    constraints_profiled = inference.relations().constraints().size();
    options.progress("optimizing", 0.7);
    transformer.fit_to_target(options.calibrate ? calibrate : RangeMeter{}, calibrate_weights);
    if (npu) npu->finish(options.calibrate && options.verify ? calibrate : RangeMeter{}, result);
  });

  result.warnings.append_range(transformer.warnings());
  result.after = take_statistics(model);
  result.edits = rewriter.log();
  result.user_rules = user_rules.outcomes();
  if (!options.transform.only_quantizes && !npu) result.attention = take_attention_census(rewriter, options.transform);
  result.assumptions = record_assumptions(rewriter, transformer.ties(), transformer.promise(), transform.size_sets);
  result.half = transformer.half();
  result.quantization = transformer.quantization();
  const auto has_examples = [](const InputSpec& input) { return !input.examples.empty(); };
  if (std::ranges::any_of(inputs.profile.inputs, has_examples)) result.inputs = OptimizeResult::Inputs::FromPipeline;
  if (options.has_real_inputs()) result.inputs = OptimizeResult::Inputs::Real;
  warn_of_unmet_wishes(options, result);

  if (const auto& misses = result.attention.misses; options.require_fused && !misses.empty()) {
    result.verification.whole.reason = "--require-fused was not met";
    result.failure =
        text("{}: {} of {} attention blocks are not fused, so nothing was written. The first is at the {}: {}",
             options.input.string(), misses.size(), result.attention.total(), misses[0].where, misses[0].reason);
  } else if (std::string unfit = npu ? npu->why_unfit(result) : transformer.why_unfit(); !unfit.empty()) {
    conclude({{Verdict::Cause::Target, std::move(unfit)}}, options, result);
  } else {
    VerificationPlan plan = plan_check(model, source_tolerance, options, result);
    plan.inputs = result.checked_on = current_inputs();
    plan.float_weights = transformer.float_weights();
    plan.logit_outputs = logit_outputs(*model.graph);
    if (result.quantization) plan.lone_labels = lone_labels(*model.graph);
    // Some faults of a weight show only when it is read.
    about_file(options.input, [&] {
      if (options.npu.cuts.empty()) return deliver(source, std::move(plan), runtime, options, result);
      npu->deliver_parts(source, std::move(plan), runtime, result);
    });
  }
  return result;
}

/// A failure is reported as it first showed, since that is what the user asked for.
OptimizeResult optimize_with_retries(const OptimizeOptions& options) {
  OptimizeResult first = optimize_once(options);
  for (auto attempt = more_precise(options, first); attempt;) {
    OptimizeResult result = optimize_once(*attempt);
    if (result.failure.empty()) {
      result.warnings.push_back(text("{}, since otherwise {}",
                                     attempt->raising_attempts > 0 ? "the worst layers stay more precise"
                                                                   : "more stays in fp32 than its ranges ask for",
                                     first.verification.verdict().reason));
      result.is_short_of_memory |= first.verification.is_short_of_memory();
      return result;
    }
    attempt = more_precise(*attempt, result);
  }
  return first;
}

}  // namespace

Model ModelSource::spelled_out() const {
  Model model = build();
  Inference inference(model);
  Rewriter rewriter(model, inference);
  trust_names(rewriter, [](const std::string&) { return true; });
  const Lowering plain{find_target("onnx")};
  apply_rules(rewriter, lowering_rules(plain));
  assign_names(model);
  return model;
}

void OptimizeResult::relocate(const Path& staged, const Path& folder) {
  std::vector<Path*> paths{&output, &data_file};
  for (NpuResult::Part& part : npu ? std::span(npu->parts) : std::span<NpuResult::Part>()) {
    paths.push_back(&part.file);
    if (part.compiled) paths.push_back(&part.compiled->file);
  }
  for (Path* path : paths) {
    if (!path->empty()) *path = folder / path->lexically_relative(staged);
  }
  is_kept = false;
}

OptimizeResult optimize(const OptimizeOptions& options) {
  const Stopwatch stopwatch;
  check_options(options);
  if (options.npu.compiles) toolkit_version(options.npu.python);
  OptimizeOptions attempt = options;
  const bool needs_inputs = !options.source && options.data.empty() && options.runs_model();
  const std::string misfit = needs_inputs ? find_lifelike_inputs(attempt) : "";
  OptimizeResult result = optimize_with_retries(attempt);
  if (options.finds_blame && result.verification.verdict().cause == Verdict::Cause::Mismatch) {
    result.blame = find_blame(attempt, result, [&](OptimizeOptions probe) {
      probe.npu = {};
      return optimize_once(probe);
    });
    result.failure = result.blame ? verification_failure(result.verification, options, "." + describe(*result.blame))
                                  : result.failure + ".\nNo single rule is to blame.";
  }
  result.is_kept = options.npu.compiles && result.failure.empty();
  if (result.is_kept) compile_for_npu(options, result);
  if (const Path old = compiled_path_for(options.output);
      result.npu && !options.npu.compiles && result.failure.empty() && fs::exists(old))
    result.warnings.push_back(text("{} is from an earlier model; --compile replaces it", old.string()));
  if (!misfit.empty()) result.warnings.push_back(misfit);
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace onnxsmith
