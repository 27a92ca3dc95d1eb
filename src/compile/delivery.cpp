#include "compile/delivery.h"

#include <algorithm>

#include "base/error.h"
#include "execute/loading.h"
#include "io/model_writer.h"
#include "verify/by_parts.h"

namespace onnxsmith {
namespace {

using Cause = Verdict::Cause;

/// Parts that are each right prove an exact rewrite, and a quantized one, whose loss is judged on the outputs as well.
/// What a conversion does to the outputs, or whether they keep to the user's own tolerance, they cannot show.
bool parts_suffice(const OptimizeOptions& options, const OptimizeResult& result) {
  const bool is_lossy = (result.half && !result.quantization) || options.transform.approximates_gelu;
  return options.judges_by_parts || (!is_lossy && !options.tolerance);
}

Verification check_result(Model& model, const StagedModel& staged, VerificationPlan plan, Runtime& runtime,
                          const OptimizeOptions& options, const OptimizeResult& result) {
  if (const int64_t loadable = RuntimeVersion::parse(runtime.version()).newest_opset(); model.opset() > loadable) {
    return {{Cause::OriginalFails, text("ONNX Runtime {} loads opsets up to {}; choose a newer one with --runtime",
                                        runtime.version(), loadable)}};
  }
  if (options.source) {
    plan.reference.build = [&] { return options.source->spelled_out(); };
  } else {
    ModelFile original = load_model(options.input);
    plan.reference = runnable_file(original, options.input, staged.scratch_path("original"));
  }
  plan.candidate = runnable_file(model, staged.path(), staged.scratch_path("result"));
  Verification found = verify(runtime, plan);
  const bool suffice = parts_suffice(options, result);
  // A refusal shows the figures of the first attempt.
  const bool is_first = options.transform.half.caution == Fp16Options::Caution::Measured;
  if (found.verdict().cause == Cause::Rounding && (suffice || is_first)) judge_by_parts(found, runtime, plan, suffice);
  return found;
}

std::string advice_for(const OptimizeResult& result, const OptimizeOptions& options) {
  const Verification& check = result.verification;
  const bool may_judge_by_parts =
      !options.judges_by_parts && std::ranges::all_of(check.outputs, [](const CheckedOutput& each) {
        return !each.verdict.differs() || each.amplifies_rounding;
      });
  const std::string data = options.has_real_inputs() ? "" : "--data gives real inputs, ";
  if (check.verdict().cause == Cause::Rounding && !check.parts.empty()) {
    return text(
        ". Each of its {} changed parts is right by itself, to a relative error of {:.2g}. {}{}--judge-by-parts "
        "accepts the result on these figures",
        check.parts.size(), check.parts[0].relative_error, data, data.empty() ? "" : "and ");
  }
  if (check.verdict().cause == Cause::Loss) {
    return text(". Keeping the worst layers more precise does not help. {}{}--max-error allows more", data,
                may_judge_by_parts && check.whole.is_same()
                    ? "--judge-by-parts accepts it on the figures of its layers, and "
                    : (data.empty() ? "" : "and "));
  }
  if (options.source) return text(". {}-p fp32 rounds less, and --tolerance allows more", data);
  if (result.half && !options.calibrate) return ". Without --no-calibrate, what overflows is found and kept in fp32";
  if (result.half) return text(". {}--force-fp32-ops keeps operators in fp32, and --tolerance allows more", data);
  if (result.quantization) return ". --exclude leaves a layer in floats";
  return ". --explain lists the edits, --disable RULE skips a rule, and --opset N keeps an opset";
}

}  // namespace

void deliver(ModelFile& source, VerificationPlan plan, Runtime& runtime, const OptimizeOptions& options,
             OptimizeResult& result) {
  const WriteOptions writing{options.external_data, options.progress};
  if (needs_data_file(source.model, writing)) check_destination(data_path_for(options.output), options, source);
  StagedModel staged(source.model, options.output, writing);
  if (staged.has_data_file()) result.data_file = data_path_for(options.output);
  if (conclude(options.verify ? check_result(source.model, staged, std::move(plan), runtime, options, result)
                              : Verification::skipped(),
               options, result))
    staged.publish(publishing_of(options));
}

bool conclude(Verification verification, const OptimizeOptions& options, OptimizeResult& result) {
  result.verification = std::move(verification);
  result.warnings.append_range(result.verification.warnings);
  for (const CheckedOutput& each : result.verification.outputs) {
    if (each.is_judged_by_parts && !result.verification.verdict().differs())
      result.warnings.push_back(
          text("output '{}' amplifies rounding, so each changed part was checked by itself, on the original's tensors; "
               "the output itself is not the original's",
               each.difference.output));
  }
  JobOptions job = options;
  // A bound that cannot be measured is not met.
  job.require_verified = job.require_verified || options.loss_limit.max_error;
  result.failure = verification_failure(result.verification, job, advice_for(result, options));
  return result.failure.empty();
}

}  // namespace onnxsmith
