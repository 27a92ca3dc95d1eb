#include "compile/staged_parts.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "compile/replay.h"
#include "execute/loading.h"
#include "io/model_writer.h"

namespace onnxsmith {
namespace {

std::vector<std::string> names_of(const std::vector<Inspection::Terminal>& terminals) {
  return terminals | std::views::transform(&Inspection::Terminal::name) | std::ranges::to<std::vector>();
}

}  // namespace

bool is_part_file(const std::string& name) {
  const size_t dot = name.find('.');
  return name == parts_file_name ||
         (name.starts_with("part") && dot != std::string::npos && parse_integer(name.substr(4, dot - 4)) &&
          std::ranges::contains(std::array{".onnx", ".onnx.data", ".rknn"}, name.substr(dot)));
}

StagedParts::StagedParts(const Model& whole, const JobOptions& job, const std::vector<Path>& sources)
    : job_(job),
      staging_(check_folder_destination(job.output, job, sources, is_part_file),
               {parts_writer, publishing_of(job), is_part_file}),
      parts_{names_of(inputs_of(*whole.graph)), names_of(outputs_of(*whole.graph))} {}

SurgeryResult::Written StagedParts::add(Model& part, const std::string& device) {
  const std::string name = text("part{}.onnx", parts_.parts.size() + 1);
  const bool has_data_file = write_into_folder(part, folder_ / name, {job_.external_data, job_.progress});
  SurgeryResult::Written written = describe_written(part, job_.output / name, has_data_file);
  parts_.parts.push_back({name, names_of(written.inputs), names_of(written.outputs), device});
  if (job_.verify) runnable_.push_back(runnable_file(part, folder_ / name, staging_.scratch_path(name)));
  return written;
}

Verification StagedParts::verify(VerificationPlan plan, Runtime& runtime) {
  ModelFile original = load_model(job_.input);
  plan.reference = runnable_file(original, job_.input, staging_.scratch_path("original"));
  plan.candidate = {runnable_, parts_.outputs};
  return onnxsmith::verify(runtime, std::move(plan));
}

std::vector<std::string> StagedParts::publish() {
  write_parts(parts_, folder_ / parts_file_name);
  return staging_.publish();
}

}  // namespace onnxsmith
