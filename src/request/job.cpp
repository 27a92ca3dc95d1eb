#include "request/job.h"

#include "analysis/statistics.h"
#include "execute/editable_model.h"
#include "execute/loading.h"
#include "io/model_reader.h"
#include "passes/surgery/assignment.h"
#include "runtime/installed.h"

namespace onnxsmith {
namespace {

Normalization pixels_of(const Request& request) {
  const auto numbers_in = [&](std::string_view flag, const std::string& typed) {
    std::vector<double> numbers;
    for (const std::string& word : split(typed, ", []")) {
      if (!word.empty()) numbers.push_back(parse_real(word).value_or(NAN));
    }
    if (!typed.empty() && !request.has("data")) refuse("{} applies only to images in --data", flag);
    if (!std::ranges::all_of(numbers, [&](double x) { return std::isfinite(x) && (x > 0 || flag == "--mean"); }))
      refuse("{} {}: write it like 58.4,57.1,57.4", flag, typed);
    return numbers;
  };
  Normalization pixels{numbers_in("--mean", request.word("mean")), numbers_in("--std", request.word("std"))};
  if (pixels.deviation.empty() || std::ranges::max(pixels.deviation) >= 1) return pixels;
  for (auto* numbers : {&pixels.mean, &pixels.deviation}) {
    for (double& number : *numbers) number *= UINT8_MAX;
  }
  return pixels;
}

Path runtime_for(const Request& request) {
  if (request.has("runtime")) return request.path("runtime");
  const std::string version = request.word("runtime_version");
  return installed_runtime(version.empty() ? RuntimeVersion{} : RuntimeVersion::parse(version));
}

}  // namespace

Job job_of(const Request& request) {
  constexpr uint64_t least_memory = 256'000'000;
  Job job{.input = request.path("input"),
          .output = request.path("output"),
          .external_data = request.flag("external_data"),
          .overwrite = request.flag("overwrite"),
          .verify = request.flag("verify"),
          .require_verified = request.flag("require_verified"),
          .inputs = {.model = request.path("input"), .data = request.path("data"), .pixels = pixels_of(request)},
          .pins = {request.words("shapes"), request.words("dims"),
                   request.is_for(command::optimize | command::inspect | command::compare)},
          .runtime = runtime_for(request),
          .tolerance = request.real("tolerance"),
          .memory = {request.bytes("memory_limit")},
          .progress = request.progress};
  job.inputs.processor =
      request.has("processor") ? std::vector{find_processor(request.path("processor"))} : processor_beside(job.input);
  job.inputs.names_processor = request.has("processor");
  // Of two models, a result has often been written elsewhere.
  for (const Path& other : {request.path("candidate"), request.path("second")}) {
    if (!other.empty() && processor_files(job.inputs.processor).empty()) job.inputs.processor = processor_beside(other);
  }
  if (request.has("internal_processor"))
    job.inputs.processor = request.words("internal_processor") | std::ranges::to<std::vector<Path>>();
  if (request.is_for(command::run)) job.inputs.purpose = InputRequest::Purpose::Running;
  if (request.is_for(command::compare)) job.inputs.purpose = InputRequest::Purpose::Comparing;
  job.inputs.is_pinned = !job.pins.empty();
  if (request.is_for(command::compare | command::edit | command::extract | command::split))
    job.inputs.also = InputRequest::Also::Synthetic;
  if (request.has("internal_samples")) job.inputs.samples = {request.path("internal_samples")};
  for (const auto& [old, fresh] :
       parse_assignments(request.words("internal_renamed"), "--internal-renamed", "OLD=NEW", false))
    job.inputs.renamed[old] = fresh;

  if (job.memory.chosen.value_or(least_memory) < least_memory)
    refuse("--memory-limit: running a model takes at least 256M");
  if (job.require_verified && !job.verify) refuse("--no-verify and --require-verified exclude each other");
  if (job.external_data && names_text_model(job.output))
    refuse("ONNX text cannot have external data; drop -e or write a .onnx file");
  return job;
}

InputSource inputs_for(const Job& job, Runtime& runtime, const std::function<void(Model&)>& prepare) {
  EditableModel copy(job.input, prepare ? prepare : [&](Model& model) { pin_sizes(model, job.pins); });
  check_pins(job.input, job.pins, copy.inference());
  const uint64_t weight_bytes = take_statistics(copy.model()).weight_bytes;
  return resolve_inputs(job.inputs, profile_simplified(copy.model(), copy.inference(), runtime), weight_bytes);
}

}  // namespace onnxsmith
