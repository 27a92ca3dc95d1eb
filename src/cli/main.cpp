#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "base/system.h"
#include "cli/app.h"

int main(int argc, char** argv) {
  onnxsmith::fill_closed_streams();
  onnxsmith::allow_many_open_files();
  const int status = onnxsmith::cli::run({argv + 1, argv + argc}, std::cout, std::cerr);
#ifdef __SANITIZE_ADDRESS__
  return status;
#else
  // Taking down the libraries' tables of operators is a sixth of the time for a small model.
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(status);
#endif
}
