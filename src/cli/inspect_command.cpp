#include "cli/command.h"
#include "report/json.h"
#include "report/terminal.h"

namespace onnxsmith::cli {

Command inspect_command() {
  struct Typed {
    std::string model;
    Pins pins;
    bool with_cuts = false;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{
      {"model", &typed->model, "FILE", "The model", true},
      {"--cuts", &typed->with_cuts, "", "List the narrow places, where split has little to pass on"}};
  arguments.append_range(pin_arguments(typed->pins));
  return {"inspect", "Show a model's inputs, outputs, operators, sizes and FLOPs, without reading its weights",
          "  onnxsmith inspect model.onnx --dim batch=1 --dim sequence=128", std::move(arguments),
          [typed](bool as_json) {
            const Inspection inspection = inspect(typed->model, typed->pins, typed->with_cuts);
            return Reply{as_json ? to_json(inspection) : to_text(inspection)};
          }};
}

}  // namespace onnxsmith::cli
