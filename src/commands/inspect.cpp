#include "commands/inspect.h"

#include "analysis/assumptions.h"
#include "analysis/narrow_places.h"
#include "base/error.h"
#include "execute/loading.h"
#include "ir/names.h"
#include "passes/raise/axis_ties.h"
#include "passes/surgery/piece_builder.h"

namespace onnxsmith {

namespace {

std::vector<Inspection::Cut> cuts_of(Model& model) {
  assign_names(model);
  std::vector<Inspection::Cut> cuts;
  for (const NarrowPlace& place : narrow_places(model)) {
    Inspection::Cut cut{{place.tensor->name, declaration_at_edge(*place.tensor).type.value()},
                        {},
                        0,
                        place.nodes_before,
                        place.weights_before};
    const auto add_bytes = [&](const Value& value) {
      const auto count = value.facts.static_shape().and_then([](const Ints& dims) { return element_count(dims); });
      cut.bytes = count && cut.bytes ? std::optional(*cut.bytes + packed_size(value.type(), *count)) : std::nullopt;
    };
    add_bytes(*place.tensor);
    for (const Value* other : place.others) {
      cut.others.push_back(other->name);
      add_bytes(*other);
    }
    cuts.push_back(std::move(cut));
  }
  return cuts;
}

}  // namespace

std::vector<Inspection::Terminal> inputs_of(const Graph& graph) {
  std::vector<Inspection::Terminal> inputs;
  for (const Value* input : graph.inputs()) {
    const auto type = input->declaration ? input->declaration->type : std::nullopt;
    inputs.push_back({input->name, type.value_or(DeclaredType{}), input->initializer != nullptr});
  }
  return inputs;
}

std::vector<Inspection::Terminal> outputs_of(const Graph& graph) {
  std::vector<Inspection::Terminal> outputs;
  for (const Port& port : graph.ports) outputs.push_back({port.name, port.declaration.type.value_or(DeclaredType{})});
  return outputs;
}

Inspection inspect(const Request& request) {
  const Path path = request.path("input");
  const Pins pins = job_of(request).pins;
  const Chip* chip = request.has("target") ? find_target(request.word("target")).npu() : nullptr;
  if (!chip && request.has("target"))
    refuse("--target {}: inspect takes an NPU, such as rk3588", request.word("target"));
  ModelFile file = load_model(path);
  Model& model = file.model;
  Inspection result{path,         std::filesystem::file_size(path), file.data_files, model.ir_version,
                    model.opsets, std::ssize(model.functions)};
  for (const Path& data : file.data_files) result.file_bytes += std::filesystem::file_size(data);
  result.statistics = take_statistics(model);

  modernize_initializers(model);
  about_file(path, [&] { pin_sizes(model, pins); });
  Inference inference(model);
  Rewriter rewriter(model, inference);
  const bool is_rewritable = why_not_rewritable(model).empty();
  // Sizes flow through Constant nodes and calls only once those are out of the way.
  if (is_rewritable) open_up(rewriter);
  check_pins(path, pins, inference);
  if (!pins.empty()) declare_facts(model);
  result.inputs = inputs_of(*model.graph);
  result.outputs = outputs_of(*model.graph);
  result.metadata = metadata_of(model);
  result.assumptions = about_file(path, [&] { return assumptions_of(model).describe(); });
  if (request.flag("cuts")) result.cuts = cuts_of(model);
  // What remains is told in the names that --dim takes, each of which then stands for one size.
  trust_names(rewriter, [](const std::string&) { return true; });
  if (is_rewritable) apply_rules(rewriter, {});
  result.flops = count_flops(*model.graph);
  if (chip) result.npu = fit_of(model, {*chip, size_sets_of(pins)});
  return result;
}

}  // namespace onnxsmith
