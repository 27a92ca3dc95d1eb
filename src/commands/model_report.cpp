#include "commands/model_report.h"

#include <algorithm>

#include "analysis/data_flow.h"
#include "analysis/statistics.h"
#include "assess/assess.h"
#include "base/error.h"
#include "execute/editable_model.h"
#include "inputs/synthetic_inputs.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// Those that its check would start with.
std::vector<std::string> shapes_for(const Path& path, const Pins& pins) {
  EditableModel model(path);
  model.open();
  InputProfile profile = profile_inputs(model.model(), model.inference());
  profile.size_sets = size_sets_of(pins);
  const SizeValues sizes = choose_sizes(profile, {.attempt = 1});
  std::vector<std::string> shapes;
  for (const InputSpec& input : profile.inputs) {
    Ints dims;
    for (const Dim dim : input.facts.shape.value_or(Dims{})) dims.push_back(evaluate(dim, sizes).value_or(1));
    if (!dims.empty()) shapes.push_back(text("{}={}", input.name, dims_text(dims)));
  }
  return shapes;
}

CostBreakdown break_down(const Path& path, const std::vector<std::string>& shapes) {
  EditableModel model(path, [&](Model& each) { pin_sizes(each, {shapes}); });
  model.open();
  CostBreakdown found{.shapes = shapes};
  ValueSet counted;
  for_each_node(*model.model().graph, [&](const Node& node) {
    CostBreakdown::Share& share = found.by_operator[std::string(op_type_of(node.kind()))];
    ++share.nodes;
    if (node.subgraphs().empty()) share.flops += static_cast<double>(count_flops(node).total.constant().value_or(0));
    for (const Value* input : node.inputs()) {
      if (input && input->initializer && counted.insert(input).second)
        share.bytes += static_cast<double>(input->initializer->tensor.byte_size());
    }
  });
  return found;
}

}  // namespace

ModelReport report_on_models(std::string name, Json facts, const Job& job, const Path& result, bool runs) {
  ModelReport subject{std::move(name), std::move(facts)};
  std::error_code absent;
  const bool is_replaced = fs::equivalent(job.input, result, absent);
  try {
    const bool has_result = !result.empty() && result.extension() != ".json" && !fs::is_directory(result);
    const auto shapes = shapes_for(has_result ? result : job.input, job.pins);
    if (has_result) subject.after = break_down(result, shapes);
    if (!job.input.empty() && !is_replaced) subject.before = break_down(job.input, shapes);
  } catch (const InputError&) {
    // Parts, or a model that takes other inputs than its counterpart, go without.
    subject.before.reset();
  }
  if (!runs || job.input.empty() || result.empty() || is_replaced) return subject;
  try {
    subject.layers = compare(job, result, true).layers;
    // The page is passed on, and the inputs may have been in a temporary folder.
    if (std::string* inputs = subject.layers ? &subject.layers->input_set : nullptr)
      inputs->erase(0, inputs->rfind('/', inputs->rfind(" (")) + 1);
  } catch (const InputError& error) {
    subject.why_no_layers = error.what();
  }
  return subject;
}

void add_times(ModelReport& subject, const Job& job, const OptimizeResult& result) try {
  const auto& timing = result.assessment.speed.run;
  if (!timing || !result.verification.provider.empty()) return;
  const Sample sample = timed_sample(result.inputs).value();
  subject.times_after = time_by_operator(job, result.output, sample, timing->after);
  if (subject.before) subject.times_before = time_by_operator(job, job.input, sample, timing->before);
} catch (const InputError&) {
  // The engine takes tensors only.
  subject.times_before.clear();
}

std::vector<ModelReport> report_on_build(const Path& folder) {
  std::vector<ModelReport> models;
  const Json manifest = read_json_object(folder / "manifest.json");
  for (const auto& [component, made] : manifest.at("components").items()) {
    for (const auto& [file, digest] : made.at("files").items()) {
      if (!file.ends_with(".onnx")) continue;
      const Json& steps = made.at("steps");
      const auto last = std::find_if(steps.rbegin(), steps.rend(), [&](const Json& step) {
        return step.at("model") == Path(file).filename().string() || step.at("model").get<std::string>().empty();
      });
      const Json facts = last == steps.rend() ? Json::object() : last->at("verification");
      models.push_back(report_on_models(folder.filename() / file, facts, {}, folder / file, false));
    }
  }
  return models;
}

}  // namespace onnxsmith
