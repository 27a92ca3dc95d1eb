#include "cli/command.h"

namespace onnxsmith::cli {

std::vector<Argument> pin_arguments(Pins& pins) {
  return {{"--shape", &pins.shapes, "NAME=1x3x224x224", "Pin an input's sizes; ? keeps an axis dynamic. Repeatable"},
          {"--dim", &pins.dims, "NAME=SIZE", "Pin a named size, such as batch=1, in all inputs. Repeatable"}};
}

std::vector<Argument> run_arguments(std::string& data, std::string& runtime) {
  return {{"--data", &data, "PATH",
           "Real inputs for the check: .npz, .npy, a test_data_set_N folder or a folder of those. Made up when absent"},
          {"--runtime", &runtime, "PATH",
           "Use this libonnxruntime.so, or the one in this folder, instead of the bundled one"}};
}

}  // namespace onnxsmith::cli
