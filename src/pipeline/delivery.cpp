#include "pipeline/delivery.h"

#include <algorithm>

#include "base/error.h"
#include "io/model_writer.h"
#include "pipeline/loading.h"
#include "pipeline/stepwise_check.h"

namespace onnxsmith {
namespace {

Verification check_chaotic(const Verification& whole, const VerificationPlan& plan, Runtime& runtime) {
  const std::string cause = text("rounding alone moves the original's outputs by {:.2g}", whole.chaos);
  if (plan.precisions != Precisions::Same || !plan.float_weights.empty())
    return {.reason = cause + ", so comparing them says nothing; judge the result in use",
            .runtime_version = whole.runtime_version};
  Verification steps = verify_stepwise(runtime, plan);
  if (steps.verdict == Verification::Verdict::Unchecked) return whole;
  steps.warnings.push_back(cause + ", so each changed part was checked by itself, on the original's tensors");
  return steps;
}

Verification check_result(Model& result, const StagedModel& staged, VerificationPlan plan, Runtime& runtime,
                          const OptimizeOptions& options) {
  if (const int64_t loadable = RuntimeVersion::parse(runtime.version()).newest_opset(); result.opset() > loadable) {
    return {.reason = text("ONNX Runtime {} loads opsets up to {}; choose a newer one with --runtime",
                           runtime.version(), loadable)};
  }
  if (options.source) {
    plan.reference.build = [&] { return options.source->spelled_out(); };
  } else {
    ModelFile original = load_model(options.input);
    plan.reference = runnable_file(original, options.input, staged.scratch_path("original"));
  }
  plan.candidate = runnable_file(result, staged.path(), staged.scratch_path("result"));
  const Verification whole = verify(runtime, plan);
  return whole.chaos > 0 && !options.source ? check_chaotic(whole, plan, runtime) : whole;
}

std::string_view advice_for(const OptimizeResult& result, const OptimizeOptions& options) {
  if (options.source) return ". --data gives real prompts, -p fp32 rounds less, and --tolerance allows more";
  if (result.half && !options.calibrate) return ". Without --no-calibrate, what overflows is found and kept in fp32";
  if (result.half)
    return ". --data gives real inputs, --force-fp32-ops keeps operators in fp32, and --tolerance allows more";
  if (result.quantization) return ". --exclude leaves a layer in floats";
  return ". --explain lists the edits, --disable RULE skips a rule, and --opset N keeps an opset";
}

std::string loss_failure(const Verification& verification, const OptimizeOptions& options) {
  if (!options.max_error) return "";
  const std::string start = options.input.string() + ": nothing was written, since ";
  if (verification.verdict == Verification::Verdict::Unchecked)
    return start + "--max-error could not be checked: " + verification.reason;
  for (const OutputLoss& loss : verification.losses) {
    if (loss.relative_error > *options.max_error)
      return start + text("output '{}' has a relative error of {:.3g}, and --max-error allows {}", loss.output,
                          loss.relative_error, *options.max_error);
  }
  return "";
}

}  // namespace

void deliver(ModelFile& source, VerificationPlan plan, Runtime& runtime, const OptimizeOptions& options,
             OptimizeResult& result) {
  const WriteOptions writing{options.external_data, options.progress};
  if (needs_data_file(source.model, writing)) check_destination(data_path_for(options.output), options, source);
  StagedModel staged(source.model, options.output, writing);
  if (staged.has_data_file()) result.data_file = data_path_for(options.output);
  if (conclude(options.verify ? check_result(source.model, staged, std::move(plan), runtime, options) : Verification{},
               options, result))
    staged.publish();
}

bool conclude(Verification verification, const OptimizeOptions& options, OptimizeResult& result) {
  result.verification = options.verify ? std::move(verification) : Verification{.reason = "--no-verify was given"};
  result.warnings.append_range(result.verification.warnings);
  result.failure = verification_failure(result.verification, options, advice_for(result, options));
  if (result.failure.empty()) result.failure = loss_failure(result.verification, options);
  return result.failure.empty();
}

}  // namespace onnxsmith
