#include <algorithm>
#include <array>

#include "base/error.h"
#include "cli/file_flags.h"
#include "commands/surgery.h"

namespace onnxsmith::cli {

Command make_tests_command() {
  struct Typed {
    FileFlags files;
    UnitOptions options;
    /// In the order of BlockSelector::By.
    std::array<std::string, 3> words;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{
      {"model,--model-path", &typed->files.input, "FILE", "The model", true},
      {"-o,--output,--output-dir", &typed->files.output, "DIR", "The folder that gets a folder for each case", true},
      {"--function", &typed->words.at(0), "WORD", "Each call of a function whose name contains this"},
      {"--module", &typed->words.at(1), "WORD", "Each PyTorch module whose class name contains this (dynamo exports)"},
      {"--scope", &typed->words.at(2), "PATH", "Each scope that ends with this path, such as ff/net.0 or 'layers.*'"},
      {"--name", &typed->options.name, "NAME", "Call the cases NAME_0, NAME_1 and so on (default: the word)"},
      {"--max-outputs", &typed->options.most_cases, "N", "Write at most this many cases"}};
  arguments.append_range(sizing_arguments(typed->options.pins));
  arguments.append_range(typed->files.arguments(false));
  const auto run = [typed](bool as_json) {
    const auto& words = typed->words;
    if (std::ranges::count(words, "") != 2) refuse("choose the blocks with one of --function, --module and --scope");
    const auto* word = std::ranges::find_if_not(words, &std::string::empty);
    typed->options.selector = {static_cast<BlockSelector::By>(word - words.begin()), *word};
    return reply_to(make_tests(typed->files.options(), typed->options), as_json);
  };
  return {"make-tests", "Cut each instance of a building block out as a unit model, with real data",
          "  onnxsmith make-tests unet.onnx --module GEGLU -o cases/", std::move(arguments), run};
}

}  // namespace onnxsmith::cli
