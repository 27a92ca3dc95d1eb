#include "cli/command.h"
#include "pipeline/compare.h"
#include "report/json.h"
#include "report/progress_bar.h"
#include "report/terminal.h"

namespace onnxsmith::cli {

Command compare_command() {
  struct Typed {
    std::string reference;
    std::string candidate;
    Pins pins;
    RunFlags run;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{{"reference", &typed->reference, "FILE", "The model that is right", true},
                                  {"candidate", &typed->candidate, "FILE", "The model to check against it", true}};
  arguments.append_range(pin_arguments(typed->pins));
  arguments.append_range(typed->run.arguments());
  return {"compare", "Run two models on the same inputs; exit 3 if their outputs differ",
          "  onnxsmith compare model.onnx fast.onnx --data inputs.npz", std::move(arguments), [typed](bool as_json) {
            const Verification result = compare({typed->reference,
                                                 typed->candidate,
                                                 typed->pins,
                                                 typed->run.data,
                                                 typed->run.runtime,
                                                 typed->run.checked_tolerance(),
                                                 {typed->run.memory_limit()},
                                                 terminal_progress()});
            return Reply{as_json ? to_json(result) : to_text(result), result.warnings, result.reason,
                         result.reason.empty() ? done : failed_check};
          }};
}

}  // namespace onnxsmith::cli
