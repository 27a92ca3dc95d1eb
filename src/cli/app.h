#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace onnxsmith::cli {

/// Runs one command line, without the program's name, and returns the exit status.
int run(std::vector<std::string> words, std::ostream& out, std::ostream& err);

}  // namespace onnxsmith::cli
