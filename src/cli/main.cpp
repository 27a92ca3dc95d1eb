#include <iostream>

#include "base/file.h"
#include "cli/app.h"

int main(int argc, char** argv) {
  onnxsmith::allow_many_open_files();
  return onnxsmith::cli::run({argv + 1, argv + argc}, std::cout, std::cerr);
}
