#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "base/file.h"
#include "cli/app.h"

int main(int argc, char** argv) {
  // The first file opened would take the place of a closed stream, and get all that is printed.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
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
