#include "cli/file_flags.h"
#include "commands/surgery.h"

namespace onnxsmith::cli {

Command extract_command() {
  struct Typed {
    FileFlags files;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    Pins pins;
  };
  const auto typed = std::make_shared<Typed>();
  constexpr auto many = Argument::Count::Many;
  std::vector<Argument> arguments{
      {"model", &typed->files.input, "FILE", "The model", true},
      {"-o,--output", &typed->files.output, "FILE", "Where the result goes", true},
      {"--inputs", &typed->inputs, "TENSOR ...", "Where it starts. Whatever else crosses there becomes an input too",
       false, many},
      {"--outputs", &typed->outputs, "TENSOR ...", "Where it ends (default: at the model's outputs)", false, many}};
  arguments.append_range(sizing_arguments(typed->pins));
  arguments.append_range(typed->files.arguments());
  return {"extract", "Cut out what lies between some tensors, as a model of its own",
          "  onnxsmith extract model.onnx -o block.onnx --inputs layer_1_out --outputs layer_2_out",
          std::move(arguments), [typed](bool as_json) {
            return reply_to(extract(typed->files.options(), typed->inputs, typed->outputs, typed->pins), as_json);
          }};
}

}  // namespace onnxsmith::cli
