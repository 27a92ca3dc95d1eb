#include "cli/command.h"
#include "io/model_reader.h"
#include "report/json.h"

namespace onnxsmith::cli {

Command data_files_command() {
  const auto model = std::make_shared<std::string>();
  return {.name = "data-files",
          .arguments = {{"model", model.get(), "FILE", "The model", true}},
          .run = [model](bool /*as_json*/) { return Reply{locations_json(read_data_locations(*model))}; }};
}

}  // namespace onnxsmith::cli
