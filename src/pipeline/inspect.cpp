#include "pipeline/inspect.h"

#include "base/error.h"
#include "pipeline/loading.h"

namespace onnxsmith {

Inspection inspect(const Path& path, const Pins& pins) {
  ModelFile file = load_model(path);
  Model& model = file.model;
  Inspection result{path,         std::filesystem::file_size(path), file.data_files, model.ir_version,
                    model.opsets, std::ssize(model.functions)};
  for (const Path& data : file.data_files) result.file_bytes += std::filesystem::file_size(data);
  result.statistics = take_statistics(model);

  if (model.ir_version < 4) model.graph->freeze_defaults();
  about_file(path, [&] { pin_sizes(model, pins); });
  Inference inference(model);
  if (why_not_rewritable(model).empty()) {
    // Sizes flow through Constant nodes and calls only once those are out of the way.
    Rewriter rewriter(model, inference);
    open_up(rewriter);
  }
  check_pins(path, pins, inference);
  if (!pins.empty()) declare_facts(model);
  result.flops = count_flops(*model.graph);
  for (const Value* input : model.graph->inputs()) {
    const auto type = input->declaration ? input->declaration->type : std::nullopt;
    result.inputs.push_back({input->name, type.value_or(DeclaredType{}), input->initializer != nullptr});
  }
  for (const Port& port : model.graph->ports)
    result.outputs.push_back({port.name, port.declaration.type.value_or(DeclaredType{})});
  return result;
}

}  // namespace onnxsmith
