#include "pipeline/study.h"

#include <algorithm>

#include "analysis/data_flow.h"
#include "analysis/statistics.h"
#include "base/error.h"
#include "measure/sample_inputs.h"
#include "pipeline/samples.h"
#include "pipeline/workpiece.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// Those that its check would start with.
std::vector<std::string> shapes_for(const Path& path, const Pins& pins) {
  Workpiece model(path);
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

Survey survey(const Path& path, const std::vector<std::string>& shapes) {
  Workpiece model(path, [&](Model& each) { pin_sizes(each, {shapes}); });
  model.open();
  Survey found{.shapes = shapes};
  ValueSet counted;
  for_each_node(*model.model().graph, [&](const Node& node) {
    Survey::Share& share = found.by_operator[std::string(op_type_of(node.kind()))];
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

Study study_models(std::string name, Json facts, CompareOptions pair, bool runs) {
  Study study{std::move(name), std::move(facts)};
  std::error_code absent;
  const bool is_replaced = fs::equivalent(pair.reference, pair.candidate, absent);
  try {
    const bool has_result =
        !pair.candidate.empty() && pair.candidate.extension() != ".json" && !fs::is_directory(pair.candidate);
    const auto shapes = shapes_for(has_result ? pair.candidate : pair.reference, pair.pins);
    if (has_result) study.after = survey(pair.candidate, shapes);
    if (!pair.reference.empty() && !is_replaced) study.before = survey(pair.reference, shapes);
  } catch (const InputError&) {
    // Parts, or a model that takes other inputs than its counterpart, go without.
    study.before.reset();
  }
  if (!runs || pair.reference.empty() || pair.candidate.empty() || is_replaced) return study;
  try {
    pair.by_layer = true;
    if (pair.data.empty()) pair.data = fitting_samples(pair.reference, pair.pins);
    study.layers = compare(pair).layers;
  } catch (const InputError& error) {
    study.why_no_layers = error.what();
  }
  return study;
}

std::vector<Study> study_built(const Path& folder) {
  std::vector<Study> studies;
  const Json manifest = read_json_object(folder / "manifest.json");
  for (const auto& [component, made] : manifest.at("components").items()) {
    for (const auto& [file, digest] : made.at("files").items()) {
      if (!file.ends_with(".onnx")) continue;
      const Json& steps = made.at("steps");
      const auto last = std::find_if(steps.rbegin(), steps.rend(), [&](const Json& step) {
        return step.at("model") == Path(file).filename().string() || step.at("model").get<std::string>().empty();
      });
      const Json facts = last == steps.rend() ? Json::object() : last->at("verification");
      studies.push_back(study_models(folder.filename() / file, facts, {.candidate = folder / file}, false));
    }
  }
  return studies;
}

}  // namespace onnxsmith
