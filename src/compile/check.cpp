#include <algorithm>
#include <future>

#include "base/text.h"
#include "compile/figures.h"
#include "compile/npu/parts.h"
#include "compile/stages.h"
#include "execute/emulation.h"
#include "execute/loading.h"
#include "io/model_reader.h"
#include "io/model_writer.h"
#include "passes/expand/expand.h"
#include "passes/raise/dynamic_quantization.h"
#include "publish/staged_parts.h"
#include "verify/by_parts.h"

namespace onnxsmith {
namespace {

using Cause = Verdict::Cause;

/// Names an operator that the target cannot run; empty when there is none.
std::string why_unfit(const Compilation& work) {
  const Target& target = work.plan.target;
  std::string reason;
  for_each_node(*work.model.graph, [&](const Node& node) {
    const bool is_foreign = target.is_standard_only && domain_of(node.kind()) == "com.microsoft";
    if (reason.empty() && (is_foreign || (has_expansion(node) && !target.accepts(node))))
      reason =
          text("target {} has no kernel for the {} as the model uses it, and it cannot be replaced by other operators",
               target.name, node.describe());
  });
  return reason;
}

Verdict judge_without_running(const Compilation& work) {
  const Plan& plan = work.plan;
  const OptimizeResult& result = work.state.result;
  if (const auto& misses = result.attention.misses; plan.request.flag("require_fused") && !misses.empty())
    return {Cause::Requirement, text("{} of {} attention blocks are not fused. The first is at the {}: {}",
                                     misses.size(), result.attention.total(), misses[0].where, misses[0].reason)};
  // A package's runtime has one type for all caches, and passes the models' outputs on as they are.
  for (const auto& [where, reason, terminal] :
       plan.context.source&& result.fp16 ? result.fp16->report.kept : std::vector<Fp16Report::Kept>{}) {
    if (!terminal.empty() && terminal != "logits")
      return {Cause::Target,
              text("the {} cannot be {} ({}); use -p fp32", where, name_of(plan.precision.compute), reason)};
  }
  if (result.npu && !plan.request.flag("allow_misfits") &&
      std::ranges::none_of(result.npu->parts, &NpuResult::Part::is_on_npu))
    return {Cause::Target, "no part of it would run on the NPU"};
  std::string unfit = result.npu ? why_unfit_for_npu(work) : (plan.optimizes() ? why_unfit(work) : "");
  return unfit.empty() ? Verdict::same() : Verdict{Cause::Target, std::move(unfit)};
}

/// What the check allows.
VerificationPlan plan_check(Compilation& work) {
  constexpr double approximation_tolerance = 2e-3;
  // It has three bits fewer.
  constexpr double bf16_tolerance = 8 * fp16_tolerance;
  const Plan& plan = work.plan;
  const OptimizeResult& result = work.state.result;
  const bool has_16_bits = has_16_bit_floats(work.model);
  const bool rounds = (result.fp16 || plan.target.computes_in_fp16) && has_16_bits;
  // The check puts the float weights back.
  const double for_16_bits = plan.precision.is_bf16() ? bf16_tolerance : fp16_tolerance;
  const double own_tolerance = result.quantization ? (has_16_bits ? for_16_bits : 0) : tolerance_for(work.model);
  const bool approximates = std::ranges::contains(result.edits, "approximate-gelu", &Edit::rule);
  return {
      .inputs = work.inputs(),
      .unread = work.state.unread,
      .tolerance =
          plan.job.tolerance.value_or(std::max({work.state.source_tolerance, own_tolerance,
                                                approximates ? approximation_tolerance : 0, rounds ? for_16_bits : 0})),
      .allows_for_noise = !plan.job.tolerance && !result.fp16,
      .precisions = plan.precision.compute == Precision::Compute::AsInput ? Precisions::Same : Precisions::Different,
      .rounds_to_16_bits = rounds,
      .provider = std::string(plan.target.provider),
      .provider_approximates = plan.quantize && plan.quantize->bits_everywhere > 0,
      .float_sources = work.float_sources(),
      .loss_limit = work.loss_limit(),
      .judges_by_parts = plan.request.flag("judge_by_parts"),
      .logit_outputs = logit_outputs(*work.model.graph),
      .lone_labels = result.quantization ? lone_labels(*work.model.graph) : Words{},
      .memory = plan.job.memory,
      .progress = plan.job.progress};
}

/// Parts that are each right prove an exact rewrite, and a quantized one, whose loss is judged on the outputs as well.
/// What a conversion does to the outputs, or whether they keep to the user's own tolerance, they cannot show.
bool parts_suffice(const Plan& plan, const OptimizeResult& result) {
  const bool is_lossy = (result.fp16 && !result.quantization) || plan.request.flag("enable_gelu_approximation");
  return plan.request.flag("judge_by_parts") || (!is_lossy && !plan.job.tolerance);
}

/// The CPU provider maps a data file, but copies weights out of the model itself, which doubles the time to load.
bool keeps_data_file(const Compilation& work) {
  constexpr uint64_t least_bytes = 100'000'000;
  const Plan& plan = work.plan;
  return plan.request.is_for(command::optimize) && !plan.request.flag("single_file") && plan.target.maps_data_file &&
         !plan.quantize && !work.state.data_files.empty() && work.state.result.before.weight_bytes >= least_bytes &&
         !names_text_model(plan.job.output);
}

Path reference_file(const Compilation& work, const Path& scratch) {
  ModelFile original = load_model(work.plan.job.input);
  const Rule unrounding = float_attention_rule();
  if (!std::ranges::contains(work.state.result.edits, unrounding.name, &Edit::rule))
    return runnable_file(original, work.plan.job.input, scratch);
  Inference inference(original.model);
  Rewriter rewriter(original.model, inference);
  open_up(rewriter, {unrounding});
  return runnable_copy(original.model, scratch);
}

Verification run_check(Compilation& work, const StagedModel& staged) {
  const Plan& plan = work.plan;
  const std::string version = work.runtime.version();
  if (const int64_t loadable = RuntimeVersion::parse(version).newest_opset(); work.model.opset() > loadable)
    return {{Cause::OriginalFails,
             text("ONNX Runtime {} loads opsets up to {}; choose a newer one with --runtime", version, loadable)}};
  VerificationPlan check = plan_check(work);
  if (plan.context.source) {
    check.reference.build = [&] { return plan.context.source->spelled_out(); };
  } else {
    check.reference = reference_file(work, staged.scratch_path("original"));
  }
  check.candidate = runnable_file(work.model, staged.path(), staged.scratch_path("result"));
  Verification found = verify(work.runtime, check);
  const bool suffice = parts_suffice(plan, work.state.result);
  if (found.verdict().cause == Cause::Rounding && (suffice || work.state.shows_parts))
    judge_by_parts(found, work.runtime, check, suffice);
  return found;
}

}  // namespace

void check_and_publish(Compilation& work) {
  const Job& job = work.plan.job;
  OptimizeResult& result = work.state.result;
  const auto passes = [&](const auto& check) {
    result.verification = job.verify ? check() : Verification::skipped();
    return result.is_written = may_publish(result.verification, job.require_verified);
  };
  std::vector<Piece> pieces = result.npu && result.npu->is_split ? split_for_npu(work) : std::vector<Piece>{};
  if (const Verdict verdict = judge_without_running(work); verdict.differs()) {
    result.verification = {verdict};
    return;
  }
  if (!pieces.empty()) {
    StagedParts staged(work.model, job, files_of(job, work.state.data_files));
    for (auto&& [piece, part] : std::views::zip(pieces, result.npu->parts))
      part.file = staged.add(piece.model, part.is_on_npu ? "npu" : "cpu").path;
    result.output = job.output / parts_file_name;
    result.assessment = {{.note = venue_for(work.plan, work.runtime, false).why_untimed},
                         result.before.weight_bytes,
                         result.after.weight_bytes};
    if (passes([&] { return staged.verify(plan_check(work), work.runtime); }))
      result.warnings.append_range(staged.publish());
    return;
  }
  const WriteOptions writing{job.external_data || keeps_data_file(work), job.progress, job.data_name};
  if (needs_data_file(work.model, writing))
    check_destination(data_path_for(job.output, writing), job, work.state.data_files);
  StagedModel staged(work.model, job.output, writing);
  if (staged.has_data_file()) result.data_file = data_path_for(job.output, writing);
  // The disk would be idle during the check. Publishing flushes again, which then takes no time.
  std::future<void> flushed;
  if (job.verify && staged.has_data_file()) flushed = std::async(std::launch::async, flush_to_disk, staged.data_path());
  bool has_passed = passes([&] { return run_check(work, staged); });
  result.assessment = assess_result(work, staged, has_passed);
  if (const std::string miss = has_passed ? work.plan.budget.why_missed(result.assessment) : ""; !miss.empty()) {
    result.verification.whole.worsen({Cause::Requirement, miss});
    has_passed = result.is_written = false;
  }
  // A failure to write is reported only once.
  if (flushed.valid()) flushed.get();
  if (has_passed) staged.publish(publishing_of(job));
}

}  // namespace onnxsmith
