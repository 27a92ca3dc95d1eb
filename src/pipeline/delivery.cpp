#include "pipeline/delivery.h"

#include <algorithm>

#include "base/error.h"
#include "io/model_writer.h"
#include "pipeline/loading.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const Path& a, const Path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

/// Whether replacing `output` replaces the name by which the input is read, and not just another link to it.
bool replaces(const Path& output, const Path& input) {
  const auto entry = [](const Path& path) {
    return fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
  };
  return entry(output) == entry(input) || entry(output) == fs::weakly_canonical(input);
}

Verification check_result(ModelFile& result, const StagedModel& staged, VerificationPlan plan, Engine& engine,
                          const OptimizeOptions& options) {
  if (const int64_t loadable = RuntimeVersion::parse(engine.version()).newest_opset();
      result.model.opset() > loadable) {
    return {.reason = text("ONNX Runtime {} loads opsets up to {}; choose a newer one with --runtime", engine.version(),
                           loadable)};
  }
  ModelFile original = load_model(options.input);
  plan.reference = runnable_file(original, options.input, staged.scratch_path("original"));
  result.is_text = names_text_model(options.output);
  result.data_files.clear();
  plan.candidate = runnable_file(result, staged.path(), staged.scratch_path("result"));
  return verify(engine, plan);
}

/// Empty when the result may be published.
std::string verification_failure(const OptimizeResult& result, const OptimizeOptions& options) {
  using enum Verification::Verdict;
  const Verification& verification = result.verification;
  std::string_view advice = ". --explain lists the edits, --disable RULE skips a rule, and --opset N keeps an opset";
  if (result.quantization) advice = ". --exclude leaves a layer in floats";
  if (result.half)
    advice = ". --data gives real inputs, --force-fp32-ops keeps operators in fp32, and --tolerance allows more";
  if (result.half && !options.calibrate) advice = ". Without --no-calibrate, what overflows is found and kept in fp32";
  if (verification.verdict == Same || (verification.verdict == Unchecked && !options.require_verified)) return "";
  return text("{}: the result {}, so nothing was written: {}{}", options.input.string(),
              verification.verdict == Different ? "fails its check against the original" : "could not be verified",
              verification.reason, verification.verdict == Different ? advice : "");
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

void check_destination(const Path& path, const OptimizeOptions& options, const ModelFile& source) {
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored))
    throw FileError(path, "is a folder; name the output file, as in out.onnx");
  if (!fs::exists(fs::symlink_status(path, ignored))) return;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) throw FileError(path, "is not a regular file");
  const bool in_place = replaces(options.output, options.input);
  const bool holds_input = is_same_file(path, options.input) && path != options.output;
  const bool holds_weights =
      std::ranges::any_of(source.data_files, [&](const Path& data) { return replaces(path, data); });
  if (holds_input || (holds_weights && (!in_place || path == options.output))) {
    throw FileError(path, "belongs to the input model, which writing it would destroy; choose another output name");
  }
  if (!options.overwrite) throw FileError(path, "already exists; pass --overwrite to replace it");
}

void deliver(ModelFile& source, VerificationPlan plan, Engine& engine, const OptimizeOptions& options,
             OptimizeResult& result) {
  const WriteOptions writing{options.external_data, options.progress};
  if (needs_data_file(source.model, writing)) check_destination(data_path_for(options.output), options, source);
  StagedModel staged(source.model, options.output, writing);
  if (staged.has_data_file()) result.data_file = data_path_for(options.output);
  result.verification = options.verify ? check_result(source, staged, std::move(plan), engine, options)
                                       : Verification{.reason = "--no-verify was given"};
  result.warnings.append_range(result.verification.warnings);
  result.failure = verification_failure(result, options);
  if (result.failure.empty()) result.failure = loss_failure(result.verification, options);
  if (result.failure.empty()) staged.publish();
}

}  // namespace onnxsmith
