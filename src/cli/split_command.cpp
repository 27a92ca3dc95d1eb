#include "cli/file_flags.h"
#include "commands/surgery.h"

namespace onnxsmith::cli {

Command split_command() {
  struct Typed {
    FileFlags files;
    std::vector<std::string> cuts;
    Pins pins;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{
      {"model", &typed->files.input, "FILE", "The model", true},
      {"-o,--output", &typed->files.output, "DIR", "The folder for the parts and parts.json", true},
      {"--at", &typed->cuts, "TENSOR",
       "Cut after this tensor, or after several with commas between. Repeat it for more parts", true}};
  arguments.append_range(sizing_arguments(typed->pins));
  arguments.append_range(typed->files.arguments());
  return {"split", "Cut a model into parts that run one after another",
          "  onnxsmith inspect model.onnx --cuts\n  onnxsmith split model.onnx -o parts/ --at layer_6_out",
          std::move(arguments), [typed](bool as_json) {
            return reply_to(split_model(typed->files.options(), typed->cuts, typed->pins), as_json);
          }};
}

}  // namespace onnxsmith::cli
