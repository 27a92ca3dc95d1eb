#include "base/error.h"
#include "cli/command.h"
#include "report/json.h"
#include "report/terminal.h"
#include "target/target.h"

namespace onnxsmith::cli {

Command inspect_command() {
  struct Typed {
    std::string model;
    std::string target;
    Pins pins{.takes_sets = true};
    bool with_cuts = false;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{
      {"model", &typed->model, "FILE", "The model", true},
      {"--cuts", &typed->with_cuts, "", "List the narrow places, where split has little to pass on"},
      {"--target", &typed->target, "CHIP", "List the nodes that would not run on this NPU, such as rk3588"}};
  arguments.append_range(pin_arguments(typed->pins));
  return {"inspect", "Show a model's inputs, outputs, operators, sizes and FLOPs, without reading its weights",
          "  onnxsmith inspect model.onnx --dim batch=1 --dim sequence=128", std::move(arguments),
          [typed](bool as_json) {
            const Chip* chip = typed->target.empty() ? nullptr : find_target(typed->target).chip;
            if (!chip && !typed->target.empty())
              refuse("--target {}: inspect takes an NPU, such as rk3588", typed->target);
            const Inspection inspection = inspect(typed->model, typed->pins, typed->with_cuts, chip);
            return Reply{as_json ? to_json(inspection) : to_text(inspection)};
          }};
}

}  // namespace onnxsmith::cli
