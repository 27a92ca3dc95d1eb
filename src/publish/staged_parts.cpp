#include "publish/staged_parts.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "execute/loading.h"
#include "io/model_writer.h"

namespace onnxsmith {
namespace {

Words input_names(const Model& model) {
  return model.graph->inputs() | std::views::transform(&Value::name) | std::ranges::to<Words>();
}
Words output_names(const Model& model) {
  return model.graph->ports | std::views::transform(&Port::name) | std::ranges::to<Words>();
}

}  // namespace

bool is_part_file(const std::string& name) {
  const size_t dot = name.find('.');
  return name == parts_file_name ||
         (name.starts_with("part") && dot != std::string::npos && parse_integer(name.substr(4, dot - 4)) &&
          std::ranges::contains(std::array{".onnx", ".onnx.data", ".rknn"}, name.substr(dot)));
}

StagedParts::StagedParts(const Model& whole, const Job& job, const std::vector<Path>& sources)
    : job_(job),
      staging_(check_folder_destination(job.output, job, sources, is_part_file),
               {parts_writer, publishing_of(job), is_part_file}),
      parts_{input_names(whole), output_names(whole)} {}

StagedParts::Added StagedParts::add(Model& part, const std::string& device) {
  const std::string name = text("part{}.onnx", parts_.parts.size() + 1);
  const bool has_data_file = write_into_folder(part, folder_ / name, {job_.external_data, job_.progress});
  parts_.parts.push_back({name, input_names(part), output_names(part), device});
  if (job_.verify) runnable_.push_back(runnable_file(part, folder_ / name, staging_.scratch_path(name)));
  return {job_.output / name, has_data_file};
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
