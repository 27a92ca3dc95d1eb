#include "base/text.h"
#include "cli/command.h"
#include "cli/report_flag.h"
#include "commands/compare.h"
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
    ReportFlag report;
    bool by_layer = false;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{
      {"reference", &typed->reference, "FILE", "The model that is right, or a parts.json", true},
      {"candidate", &typed->candidate, "FILE", "The model to check against it, or a parts.json", true},
      {"--layers", &typed->by_layer, "", "Line up the tensors inside too, and show where they first part"}};
  typed->pins.takes_sets = true;
  arguments.append_range(sizing_arguments(typed->pins));
  arguments.append_range(typed->run.arguments());
  arguments.push_back(typed->report.argument());
  return {"compare", "Run two models on the same inputs; exit 3 if their outputs differ",
          "  onnxsmith compare model.onnx fast.onnx --data inputs.npz", std::move(arguments), [typed](bool as_json) {
            typed->report.check();
            const CompareOptions options{typed->reference,
                                         typed->candidate,
                                         typed->pins,
                                         typed->run.data,
                                         typed->run.runtime,
                                         typed->run.checked_tolerance(),
                                         {typed->run.memory_limit()},
                                         terminal_progress(),
                                         typed->by_layer,
                                         typed->run.pixels()};
            const Comparison result = compare(options);
            if (typed->report.is_given()) {
              ModelReport subject = report_on_models("", Json::parse(to_json(result)), options, !result.layers);
              if (result.layers) subject.layers = result.layers;
              typed->report.write(text("{} and {}", typed->reference, typed->candidate), to_json(result), {subject});
            }
            const Verdict found = result.verification.verdict();
            return Reply{as_json ? to_json(result) : to_text(result), result.verification.warnings, found.reason,
                         found.is_same() ? done : failed_check};
          }};
}

}  // namespace onnxsmith::cli
